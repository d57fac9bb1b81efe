package foreground

import "syscall"

// Windows has no job control and no SIGPIPE, so these match no signal.
const (
	sigCONT syscall.Signal = -1 - iota
	sigTSTP
	sigWINCH
)

var (
	caught   = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}
	harmless []syscall.Signal
)

func ignoreBrokenPipes() {}
func releaseStreams()    {}
