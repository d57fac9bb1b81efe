package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// inherit hands two files to cmd, and returns how it will know them.
func inherit(cmd *exec.Cmd, files [2]*os.File) string {
	handles := []syscall.Handle{syscall.Handle(files[0].Fd()), syscall.Handle(files[1].Fd())}
	for _, handle := range handles {
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			cmd.Err = err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	return fmt.Sprintf("%d,%d", handles[0], handles[1])
}
