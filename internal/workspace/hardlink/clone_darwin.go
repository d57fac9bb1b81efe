package hardlink

import (
	"os"

	"golang.org/x/sys/unix"
)

// createCopy makes a file that shares the blocks of source, or else an empty one.
func createCopy(dir *os.Root, name string, source *os.File) (file *os.File, isClone bool, err error) {
	parent, err := dir.Open(".")
	if err != nil {
		return nil, false, err
	}
	defer parent.Close()
	err = unix.Fclonefileat(int(source.Fd()), int(parent.Fd()), name, 0)
	if err != nil {
		file, err = createEmpty(dir, name)
		return file, false, err
	}
	fd, err := unix.Openat(int(parent.Fd()), name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false, err
	}
	return os.NewFile(uintptr(fd), name), true, nil
}
