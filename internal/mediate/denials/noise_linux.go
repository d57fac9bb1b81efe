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
	// The process is waiting for its answer, so these fail only if it was killed.
	name, _ := os.ReadFile(w.call.ProcPath("comm"))
	args, _ := os.ReadFile(w.call.ProcPath("cmdline"))
	savesSettings := strings.Contains(string(args), "\x00env\x00-w\x00")
	return slices.Contains(goTools, strings.TrimSpace(string(name))) && !savesSettings
}
