package cli

import (
	"os"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// canTryDenials reports whether a person reads stderr, and --denials would work for them in backend.
func canTryDenials(backend string) bool {
	if !terminal.Is(os.Stderr) {
		return false
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // Without Yama, nothing more is refused.
	return canWatch(plan.Backend(backend), strings.TrimSpace(string(scope)), os.Geteuid() == 0)
}

// canWatch reports whether cordon may read its commands' memory, as --denials must. Yama's scope 3 forbids
// that. Its scope 2 takes a capability, which an ordinary user has only over a user namespace of their own.
func canWatch(backend plan.Backend, ptraceScope string, isRoot bool) bool {
	switch backend {
	case plan.Container:
		return ptraceScope != "3"
	case plan.Landlock:
		return ptraceScope != "3" && (ptraceScope != "2" || isRoot)
	default:
		return false
	}
}
