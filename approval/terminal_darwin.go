package approval

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropTypeAhead keeps keys that were meant for something else from being the answer.
func dropTypeAhead(terminal *os.File) {
	// If the terminal has hung up, the read that follows reports it.
	_ = unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCFLUSH, unix.TCIFLUSH)
}
