// Package env makes a command's environment from its caller's. An environment is a
// list of NAME=VALUE entries, as os.Environ returns.
package env

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// SandboxVariable tells a command which backend confines it.
const SandboxVariable = "CORDON_SANDBOX"

// Current returns this process's environment. On Windows, where the case of a name means
// nothing, the names are in upper case.
func Current() []string {
	environ := os.Environ()
	if runtime.GOOS == "windows" {
		for i, entry := range environ {
			name, _, _ := strings.Cut(entry, "=")
			environ[i] = strings.ToUpper(name) + entry[len(name):]
		}
	}
	return environ
}

// Exact is Current with the repeated variables that os.Environ drops. They matter because
// getenv takes the first of them, but a shell takes the last.
func Exact() []string {
	if runtime.GOOS == "windows" {
		return Current()
	}
	block, err := os.ReadFile("/proc/self/environ")
	if err != nil {
		return Current()
	}
	return splitBlock(block)
}

// Lookup returns the first value of a variable, and whether it has one.
func Lookup(environ []string, name string) (string, bool) {
	for _, entry := range environ {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// Get returns the first value of a variable, or "".
func Get(environ []string, name string) string {
	value, _ := Lookup(environ, name)
	return value
}

// SaysWhere reports whether a variable names a path or a proxy. Cordon goes by those to find the user's
// policy, credential stores, toolchains and way out.
func SaysWhere(name, value string) bool {
	list := filepath.SplitList(value)
	return len(list) > 0 && filepath.IsAbs(list[0]) || strings.HasSuffix(strings.ToUpper(name), "_PROXY")
}

// Unset removes every entry for a variable. It modifies environ.
func Unset(environ []string, name string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// Set replaces every entry for a variable with one at the end. It modifies environ.
func Set(environ []string, name, value string) []string {
	return append(Unset(environ, name), name+"="+value)
}

// Override sets each of entries, except those whose names are in keep. It modifies environ.
func Override(environ, entries, keep []string) []string {
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); !slices.Contains(keep, name) {
			environ = Set(environ, name, value)
		}
	}
	return environ
}
