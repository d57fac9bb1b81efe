package named

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// followOwner calls end once the process pid has ended. A pid of zero stands for no owner.
func followOwner(pid int, end func(reason error)) error {
	if pid == 0 {
		return nil
	}
	isGone := func() bool { return errors.Is(unix.Kill(pid, 0), unix.ESRCH) }
	pidfd, err := unix.PidfdOpen(pid, 0)
	if pid < 0 || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || isGone() {
		return control.BadRequest("--owner-pid: there is no process %d", pid)
	}
	go func() {
		if err == nil {
			awaitReadable(pidfd)
		} else {
			// A container's seccomp filter may refuse pidfds.
			for !isGone() {
				time.Sleep(time.Second)
			}
		}
		end(fmt.Errorf("its owner, process %d, ended", pid))
	}()
	return nil
}

func awaitReadable(fd int) {
	for ready := 0; ready <= 0; {
		ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1) // A signal may interrupt it.
	}
}
