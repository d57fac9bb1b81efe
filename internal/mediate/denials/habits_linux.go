package denials

import (
	"os"
	"slices"
	"strings"
)

// goTools count their own use, in the user's settings.
var goTools = strings.Fields("go asm cgo compile cover link vet gofmt gopls")

// isHabit reports whether a write is one that a tool tries at every start, and does
// well without. Listed, it would be blamed for each of that tool's failures.
func (w *watcher) isHabit(path string) bool {
	if strings.Contains(path+"/", "/__pycache__/") || strings.Contains(path+"/", "/go/telemetry/") {
		return true
	}
	if !strings.HasSuffix(path, "/.config") && !strings.HasSuffix(path, "/.config/go") {
		return false
	}
	// It waits for its answer, unless it was killed.
	name, _ := os.ReadFile(w.inProc("comm"))
	args, _ := os.ReadFile(w.inProc("cmdline"))
	savesSettings := strings.Contains(string(args), "\x00env\x00-w\x00")
	return slices.Contains(goTools, strings.TrimSpace(string(name))) && !savesSettings
}
