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
	name, _ := os.ReadFile(w.inProc("comm")) // it waits for its answer, unless it was killed
	return slices.Contains(goTools, strings.TrimSpace(string(name)))
}
