// Package untrusted reads files that a hostile process may have replaced, for
// instance with a FIFO that would block for ever.
package untrusted

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// Open opens a regular file for reading, and refuses any other kind.
func Open(path string) (*os.File, error) {
	// The check comes first, since opening a device can have effects.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Read returns the content of a regular file of at most 1 MiB.
func Read(path string) (string, error) {
	const limit = 1 << 20
	file, err := Open(path)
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
