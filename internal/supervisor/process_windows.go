package supervisor

import (
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// Windows has no job control, no SIGPIPE and no umask.
const (
	sigCONT syscall.Signal = -1 - iota
	sigTSTP
	sigWINCH
)

var forwarded = map[syscall.Signal]forwarding{
	syscall.SIGINT:  {reach: private.ReachGroup, fatal: true},
	syscall.SIGTERM: {reach: private.ReachGroup, fatal: true},
}

func outliveBrokenPipes() {}
func releaseStreams()     {}
func currentUmask() int   { return 0 }
