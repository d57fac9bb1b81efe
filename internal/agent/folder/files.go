package folder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// A command may have put anything in an agent's folder, and may be changing it now. So every access
// stays beneath an os.Root, and what is in the way of a write is moved or removed.

// MaxFileSize bounds a file that is read.
const MaxFileSize = 64 << 20

// Read returns the content of a regular file in an agent's folder.
func Read(dir, name string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return read(root, name)
}

// Write replaces a file in an agent's folder.
func Write(dir, name, content string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return write(root, name, content, false)
}

// Remove removes a file in an agent's folder, if it is there.
func Remove(dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(name)
}

func read(root *os.Root, name string) (string, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readAll(file)
}

func readAll(file *os.File) (string, error) {
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxFileSize {
		return "", fmt.Errorf("%s is no regular file of at most %d MiB", file.Name(), MaxFileSize>>20)
	}
	var content strings.Builder
	content.Grow(int(info.Size()))
	_, err = io.Copy(&content, io.LimitReader(file, MaxFileSize))
	return content.String(), err
}

func write(root *os.Root, name, content string, isExecutable bool) error {
	if err := makeDir(root, path.Dir(name)); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if isExecutable {
		mode = 0o700
	}
	draft := path.Join(path.Dir(name), ".cordon-"+rand.Text())
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if info, statErr := root.Lstat(name); statErr == nil && info.IsDir() {
		err = errors.Join(err, root.Rename(name, name+"-"+rand.Text()[:8])) // Its modes may forbid removing it.
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(draft))
	}
	return nil
}

// makeDir leaves a real directory that its owner can write at dir, and at each path above it.
func makeDir(root *os.Root, dir string) error {
	if dir == "." {
		return nil
	}
	if err := makeDir(root, path.Dir(dir)); err != nil {
		return err
	}
	switch info, err := root.Lstat(dir); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case info.IsDir() && info.Mode().Perm()&0o700 == 0o700:
		return nil
	case info.IsDir():
		return root.Chmod(dir, 0o700)
	default:
		if err := root.Remove(dir); err != nil {
			return err
		}
	}
	return root.Mkdir(dir, 0o700)
}
