package env

import (
	"os"
	"slices"
	"strings"
)

// maxLaunchers bounds the programs, such as npx and a shell, between a client and the server that it starts.
const maxLaunchers = 6

// shellVariables differ between a shell and its parent, though neither withholds anything.
var shellVariables = []string{"_", "PWD", "OLDPWD", "SHLVL"}

// A processReader returns a process's parent and first environment. Both are zero if that is closed to this one.
type processReader func(pid int) (parent int, environ []string)

// Withheld returns the variables that SaysWhere accepts, and that the program which started this one has kept
// from it. That is the nearest ancestor which has any variable that own lacks. One with another HOME has none.
func Withheld(own []string) []string { return withheld(own, os.Getppid(), readProcess) }

func withheld(own []string, pid int, read processReader) (found []string) {
	known := map[string]bool{"": true}
	for _, entry := range slices.Concat(own, shellVariables) {
		known[nameOf(entry)] = true
	}
	for range maxLaunchers {
		var environ []string
		if pid, environ = read(pid); environ == nil || Get(environ, "HOME") != Get(own, "HOME") {
			return nil
		}
		lacking := slices.DeleteFunc(environ, func(entry string) bool { return known[nameOf(entry)] })
		if len(lacking) > 0 {
			return slices.DeleteFunc(lacking, func(entry string) bool {
				name, value, _ := strings.Cut(entry, "=")
				return !SaysWhere(name, value)
			})
		}
	}
	return nil
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// splitBlock returns the entries of an environment as the kernel keeps it.
func splitBlock(block []byte) []string {
	return strings.FieldsFunc(string(block), func(r rune) bool { return r == 0 })
}
