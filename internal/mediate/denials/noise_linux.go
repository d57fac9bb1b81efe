package denials

import (
	"os"
	"slices"
	"strings"
)

// goTools write telemetry counters in the user's settings directory.
var goTools = []string{"go", "asm", "cgo", "compile", "cover", "link", "vet", "gofmt", "gopls"}

// isKnownNoise reports whether an act is one that a tool tries at every start, and works
// without. If it were reported, it would be blamed for each of that tool's failures.
func (w *watcher) isKnownNoise(path string) bool {
	if strings.Contains(path+"/", "/__pycache__/") || strings.Contains(path+"/", "/go/telemetry/") {
		return true
	}
	if !strings.HasSuffix(path, "/.config") && !strings.HasSuffix(path, "/.config/go") {
		return false
	}
	savesSettings := strings.Contains(strings.Join(w.args(), " "), " env -w ")
	return slices.Contains(goTools, w.program()) && !savesSettings
}

// program returns the name of the calling process. That waits for its answer, so this fails only if it was killed.
func (w *watcher) program() string {
	name, _ := os.ReadFile(w.call.ProcPath("comm"))
	return strings.TrimSpace(string(name))
}

// args returns its command line, which has at least one word.
func (w *watcher) args() []string {
	line, _ := os.ReadFile(w.call.ProcPath("cmdline"))
	return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}
