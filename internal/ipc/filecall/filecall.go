// Package filecall carries out the control protocol's file calls. Each is cordon's own binary,
// run as a command inside the sandbox, so a planted link leads nowhere that a command cannot go.
package filecall

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// AsCommand turns a request for a file call into one for the command that makes it. It returns any other as it is.
func AsCommand(r control.Request) (control.Request, error) {
	if r.File == "" {
		return r, nil
	}
	known := slices.Contains([]control.FileOp{control.FileRead, control.FileWrite, control.FileList}, r.File)
	if !known || len(r.Args) != 1 || r.Terminal != nil {
		return r, control.BadRequest("file is read, write or list, and takes one path as args, and no terminal")
	}
	binary, err := os.Executable()
	if err != nil {
		return r, fmt.Errorf("find cordon's binary, which makes the file call: %w", err)
	}
	r.Args = []string{binary, role.File, string(r.File), r.Args[0]}
	r.File = ""
	return r, nil
}

// closedArgument follows a path that the sandbox keeps closed.
const closedArgument = "closed"

// MarkClosed tells a file call's command if its path is closed, since one backend shows that as missing. It
// returns the arguments of any other command as they are. The mark changes the error, and grants nothing.
func MarkClosed(args []string, isClosed func(path string) bool) []string {
	if len(args) == 4 && args[1] == role.File && isClosed(args[3]) {
		return append(slices.Clone(args), closedArgument)
	}
	return args
}

// Main makes a call on this process's standard streams, and returns the exit status. args follow the role's name.
func Main(args []string) int {
	if len(args) < 2 {
		return fail(syscall.EINVAL)
	}
	op, path, isClosed := control.FileOp(args[0]), args[1], slices.Contains(args[2:], closedArgument)
	var err error = syscall.EINVAL
	switch op {
	case control.FileRead:
		err = read(path, os.Stdout)
	case control.FileWrite:
		err = write(path, os.Stdin)
	case control.FileList:
		err = list(path, os.Stdout)
	}
	if err == nil {
		return 0
	}
	errno, known := errors.AsType[syscall.Errno](err)
	switch {
	case !known:
		errno = syscall.EIO
	case errno == syscall.EROFS, errno == syscall.EPERM, errno == syscall.ENOENT && isClosed:
		errno = syscall.EACCES // The backends refuse in different words.
	}
	return fail(errno)
}

func fail(errno syscall.Errno) (status int) {
	// With no reader, the status still tells of the failure.
	_ = json.NewEncoder(os.Stderr).Encode(control.FileError{Errno: int(errno), Error: errno.Error()})
	return 1
}

// openRegular neither waits for a FIFO's other end, nor accepts a device that has no end.
func openRegular(path string, flags int) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o666)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = syscall.EISDIR
	case !info.Mode().IsRegular():
		err = syscall.EINVAL
	default:
		return file, info, nil
	}
	file.Close()
	return nil, nil, err
}

func copyBounded(to io.Writer, from io.Reader) error {
	copied, err := io.Copy(to, io.LimitReader(from, control.MaxFileSize+1))
	if copied > control.MaxFileSize {
		return syscall.EFBIG
	}
	return err
}

func read(path string, out io.Writer) error {
	file, info, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > control.MaxFileSize {
		return syscall.EFBIG
	}
	return copyBounded(out, file)
}

// write takes all of its input first, so that too much of it leaves the file as it was.
func write(path string, in io.Reader) error {
	var content bytes.Buffer
	if err := copyBounded(&content, in); err != nil {
		return err
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	file, _, err := openRegular(path, flags)
	// Unlike Dir, Split keeps each "..", which means something else after a link.
	if dir, name := filepath.Split(path); errors.Is(err, fs.ErrNotExist) && dir != "" && name != "" {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		file, _, err = openRegular(path, flags)
	}
	if err != nil {
		return err
	}
	_, err = content.WriteTo(file)
	return errors.Join(err, file.Close())
}

func list(path string, out io.Writer) error {
	found, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	entries := make([]control.DirEntry, len(found))
	for i, entry := range found {
		entries[i] = describe(entry)
	}
	encoded, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	return copyBounded(out, bytes.NewReader(encoded))
}

func describe(entry fs.DirEntry) control.DirEntry {
	described := control.DirEntry{Name: control.Text(entry.Name()), Type: "other"}
	switch kind := entry.Type(); {
	case kind.IsDir():
		described.Type = "dir"
	case kind&fs.ModeSymlink != 0:
		described.Type = "link"
	case kind.IsRegular():
		described.Type = "file"
		// A file that is hidden, or gone by now, is listed without a size.
		if info, err := entry.Info(); err == nil {
			described.Size = info.Size()
		}
	}
	return described
}
