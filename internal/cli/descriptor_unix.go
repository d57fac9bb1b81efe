//go:build unix

package cli

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
)

// takeDescriptor keeps an inherited descriptor from the processes that cordon starts.
func takeDescriptor(fd uintptr) (*os.File, error) {
	if fd <= uintptr(unix.Stderr) || !fdpath.IsInherited(int(fd)) {
		return nil, fmt.Errorf("descriptor %d is a standard stream, is named twice, or was not passed on", fd)
	}
	unix.CloseOnExec(int(fd))
	return os.NewFile(fd, "control"), nil
}
