//go:build !linux

package daemon

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// Start fails, since only Linux has named sandboxes.
func Start() (*os.File, error) { return nil, control.ErrNeedsLinux }

// Parent returns nil, since Start makes no process here.
func Parent() *os.File { return nil }

// Keep returns file itself, since nothing is detached here.
func Keep(file *os.File) (*os.File, error) { return file, nil }

// Detach fails, since only Linux has named sandboxes.
func Detach() (finish func(), err error) { return func() {}, control.ErrNeedsLinux }
