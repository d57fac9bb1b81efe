package approval

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

// dropTypeAhead keeps keys that were meant for something else from being the answer.
func dropTypeAhead(terminal *os.File) {
	// If the terminal has hung up, the read that follows reports it.
	_ = unix.IoctlSetInt(wire.Descriptor(terminal), unix.TCFLSH, unix.TCIFLUSH)
}
