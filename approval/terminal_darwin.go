package approval

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropTypeAhead keeps keys that were meant for something else from being the answer.
func dropTypeAhead(terminal *os.File) {
	_ = unix.IoctlSetPointerInt(int(terminal.Fd()), unix.TIOCFLUSH, unix.TCIFLUSH) // if it has hung up, the read says so
}
