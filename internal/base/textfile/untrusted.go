package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// OpenUntrusted opens a regular file that a sandboxed command may have
// replaced, say with a FIFO that would block for ever.
func OpenUntrusted(path string) (*os.File, error) {
	// Checked before opening too, since opening a device can have effects.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// ReadUntrusted reads such a file, byte for byte, unless it is over 1 MiB.
func ReadUntrusted(path string) (string, error) {
	const limit = 1 << 20
	file, err := OpenUntrusted(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if len(data) > limit {
		return "", fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return string(data), err
}
