package apply

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

func makePipe(dir *os.Root, name string) error {
	handle, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer handle.Close()
	return unix.Mkfifoat(int(handle.Fd()), name, 0o600)
}

// setLinkTime sets the time of a symbolic link itself, unless modified is zero.
func setLinkTime(dir *os.Root, name string, modified int64) error {
	if modified == 0 {
		return nil
	}
	handle, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer handle.Close()
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(modified)}
	return unix.UtimesNanoAt(int(handle.Fd()), name, times, unix.AT_SYMLINK_NOFOLLOW)
}

// link gives the file at the real path old the further name in dir.
func link(old string, dir *os.Root, name string) error {
	oldDir, err := tree.OpenDir(paths.Parent(old))
	if err != nil {
		return err
	}
	defer oldDir.Close()
	from, err := oldDir.Open(".")
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer to.Close()
	return unix.Linkat(int(from.Fd()), filepath.Base(old), int(to.Fd()), name, 0)
}

// flushAll flushes the whole file system that holds file, and reports whether the system can.
func flushAll(file *os.File) (bool, error) { return true, unix.Syncfs(int(file.Fd())) }
