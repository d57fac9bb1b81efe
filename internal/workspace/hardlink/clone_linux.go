package hardlink

import (
	"os"

	"golang.org/x/sys/unix"
)

// createCopy makes a file that shares the blocks of source, or else an empty one.
func createCopy(dir *os.Root, name string, source *os.File) (file *os.File, isClone bool, err error) {
	file, err = createEmpty(dir, name)
	if err != nil {
		return nil, false, err
	}
	err = unix.IoctlFileClone(int(file.Fd()), int(source.Fd()))
	return file, err == nil, nil
}
