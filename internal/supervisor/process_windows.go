package supervisor

import "syscall"

// Windows has no job control and no umask.
const sigCONT syscall.Signal = -1

var (
	groupSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}
	startUmask   = 0
)

// Umask returns zero.
func Umask() int { return startUmask }
