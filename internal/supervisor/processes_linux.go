package supervisor

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// processes lists those of this process's sandbox, each before its children, and without cordon's own.
func processes() (found []control.Process) {
	for _, pid := range orphans.Find(func(string, bool) bool { return true }) {
		args := procWords(pid, "cmdline")
		isRole := slices.ContainsFunc(args[:min(len(args), 2)], func(word string) bool {
			return strings.HasPrefix(word, "cordon:")
		})
		if len(args) > 0 && !isRole {
			found = append(found, control.Process{PID: pid, Args: args})
		}
	}
	return found
}

// commandWords returns the command line of each process, the innermost first, and then the environment of some.
func commandWords() (lists [][]string) {
	const maxEnvirons = 8
	all := processes()
	slices.Reverse(all)
	for _, p := range all {
		lists = append(lists, p.Args)
	}
	for _, p := range all[:min(len(all), maxEnvirons)] {
		lists = append(lists, procWords(p.PID, "environ"))
	}
	return lists
}

// procWords reads the start of a list in /proc. It is empty for a process that has ended.
func procWords(pid int, name string) []string {
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/" + name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, 16<<10)
	n, _ := file.Read(data)
	return strings.FieldsFunc(string(data[:n]), func(r rune) bool { return r == 0 })
}
