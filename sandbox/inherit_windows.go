package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// inherit hands two files to cmd, and returns how it will know them.
func inherit(cmd *exec.Cmd, in, out *os.File) string {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, handle := range handles {
		const inherited = syscall.HANDLE_FLAG_INHERIT
		if err := syscall.SetHandleInformation(handle, inherited, inherited); err != nil {
			cmd.Err = err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	return fmt.Sprintf("%d,%d", handles[0], handles[1])
}
