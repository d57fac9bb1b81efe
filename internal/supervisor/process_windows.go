package supervisor

import (
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/protocol"
)

// Windows has no job control, no SIGPIPE and no umask.
const (
	sigCONT syscall.Signal = -1 - iota
	sigTSTP
	sigWINCH
)

var forwarded = map[syscall.Signal]forwarding{
	syscall.SIGINT:  {reach: protocol.ReachGroup, fatal: true},
	syscall.SIGTERM: {reach: protocol.ReachGroup, fatal: true},
}

func outliveBrokenPipes() {}
func releaseStreams()     {}
func currentUmask() int   { return 0 }
