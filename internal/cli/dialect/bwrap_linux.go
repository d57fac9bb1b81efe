package dialect

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/compat/bwrap"
	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

func runBubblewrap(args []string) (int, error) {
	parent := os.Getppid()
	inherited := inheritedFiles()
	dir, _ := unix.Getwd() // If it is gone, the command starts at home.
	command, err := bwrap.Translate(args, bwrap.Caller{
		UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Dir: dir, Env: env.Exact(), Open: inherited.take,
	})
	switch {
	case errors.Is(err, bwrap.ErrHelp):
		_, err = fmt.Print(bwrap.Usage)
		return 0, err
	case errors.Is(err, bwrap.ErrVersion):
		_, err = fmt.Printf("cordon %s, in bubblewrap's place\n", buildinfo.Version)
		return 0, err
	case err == nil && command.DieWithParent:
		err = dieWith(parent)
	}
	if err != nil {
		return bwrap.StatusFailed, err
	}
	session := ui.NewSession()
	session.ShareTerminal = true
	run := supervisor.ProtectedSpecRunner(command.Spec, inherited.sorted()...)
	result := ui.Run(session, run, control.Request{}, false)
	if result.Code == report.CodeNotFound || result.Code == report.CodeNotExecutable {
		result.Error = "execvp " + result.Error
	}
	return exitStatus(result, bwrap.StatusFailed)
}

// dieWith has the kernel kill this process when its parent ends.
func dieWith(parent int) error {
	runtime.LockOSThread() // The lock is never released, since the setting ends with its thread.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return fmt.Errorf("--die-with-parent: %w", err)
	}
	if os.Getppid() != parent {
		return errors.New("--die-with-parent: the parent has ended")
	}
	return nil
}

// descriptors holds open files by number.
type descriptors map[int]*os.File

// inheritedFiles returns those besides the standard streams.
func inheritedFiles() descriptors {
	found := descriptors{}
	entries, _ := os.ReadDir("/proc/self/fd") // Without /proc, the start says so.
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if fd > unix.Stderr && fdpath.IsInherited(fd) {
			unix.CloseOnExec(fd)
			found[fd] = os.NewFile(uintptr(fd), "descriptor "+entry.Name())
		}
	}
	return found
}

// take returns a file that an option names, and so keeps it from the command.
func (d descriptors) take(fd int) (io.ReadCloser, error) {
	if fd == unix.Stdin {
		return io.NopCloser(os.Stdin), nil
	}
	file, open := d[fd]
	if !open {
		return nil, unix.EBADF
	}
	delete(d, fd)
	return file, nil
}

func (d descriptors) sorted() (files []*os.File) {
	for _, fd := range slices.Sorted(maps.Keys(d)) {
		files = append(files, d[fd])
	}
	return files
}
