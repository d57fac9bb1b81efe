package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// MaxFileSize bounds what ReadFile and WriteFile carry. Past it, their error matches syscall.EFBIG.
const MaxFileSize = control.MaxFileSize

// A DirEntry describes a name in a directory.
type DirEntry struct {
	Name string
	// Type is zero for a regular file, and else fs.ModeDir, fs.ModeSymlink or fs.ModeIrregular.
	Type fs.FileMode
	// Size is in bytes, and is zero for all but a regular file.
	Size int64
}

// ReadFile returns the content of a regular file, as a command in s would see it. A relative
// path starts where commands do.
//
// The file calls run inside the sandbox, so a link leads nowhere that a command cannot go.
// If the call itself fails, the error is a *fs.PathError. A refusal matches fs.ErrPermission.
func (s *Sandbox) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return s.fileCall(ctx, control.FileRead, path, nil)
}

// WriteFile makes or overwrites a regular file, and makes the directories that lead to it. See ReadFile.
func (s *Sandbox) WriteFile(ctx context.Context, path string, data []byte) error {
	_, err := s.fileCall(ctx, control.FileWrite, path, bytes.NewReader(data))
	return err
}

// ListDir returns a directory's entries, sorted by name. See ReadFile.
func (s *Sandbox) ListDir(ctx context.Context, path string) ([]DirEntry, error) {
	output, err := s.fileCall(ctx, control.FileList, path, nil)
	if err != nil {
		return nil, err
	}
	var listed []control.DirEntry
	if err := json.Unmarshal(output, &listed); err != nil {
		return nil, &fs.PathError{Op: string(control.FileList), Path: path, Err: err}
	}
	types := map[string]fs.FileMode{"file": 0, "dir": fs.ModeDir, "link": fs.ModeSymlink}
	entries := make([]DirEntry, len(listed))
	for i, entry := range listed {
		kind, known := types[entry.Type]
		if !known {
			kind = fs.ModeIrregular
		}
		entries[i] = DirEntry{Name: string(entry.Name), Type: kind, Size: entry.Size}
	}
	return entries, nil
}

func (s *Sandbox) fileCall(ctx context.Context, op control.FileOp, path string, input io.Reader) ([]byte, error) {
	var stdout boundedBuffer
	var stderr tail
	c := s.CommandContext(ctx, path)
	c.file = op
	c.Stdin, c.Stdout, c.Stderr = input, &stdout, &stderr
	err := c.Run()
	if err == nil {
		return stdout.data, nil
	}
	var failure control.FileError
	if _, failed := errors.AsType[*ExitError](err); failed && json.Unmarshal(stderr.kept, &failure) == nil {
		return nil, &fs.PathError{Op: string(op), Path: path, Err: syscall.Errno(failure.Errno)}
	}
	return nil, err
}

// A boundedBuffer holds the bound on this side too, since another command can write to a file call's output.
type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > MaxFileSize {
		return 0, syscall.EFBIG
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
