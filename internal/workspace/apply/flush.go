package apply

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// maxSyncs is how many files are flushed one by one. Past that, their file systems are.
const maxSyncs = 200

// Flush makes files and directories outlast a loss of power. It passes over those that it cannot open.
func Flush(names []string) error {
	if runtime.GOOS == "windows" {
		return nil // Only a handle for writing can be flushed there.
	}
	var cursor tree.Cursor
	defer cursor.Close()
	flushed := map[uint64]bool{}
	for _, name := range names {
		file, device := openToFlush(&cursor, name, flushed)
		if file == nil {
			continue
		}
		var err error
		if len(names) > maxSyncs {
			flushed[device], err = flushAll(file)
		}
		if !flushed[device] {
			err = file.Sync()
		}
		file.Close()
		// Some file systems cannot flush a directory.
		if err != nil && !errors.Is(err, syscall.EINVAL) {
			return &os.PathError{Op: "flush", Path: name, Err: err}
		}
	}
	return nil
}

// openToFlush returns nil for what cannot be flushed, or lies on one of the flushed devices.
func openToFlush(cursor *tree.Cursor, path string, flushed map[uint64]bool) (file *os.File, device uint64) {
	dir, err := cursor.Parent(path)
	if err != nil {
		return nil, 0
	}
	name := filepath.Base(path)
	info, err := dir.Lstat(name)
	if err != nil || flushed[tree.NodeOf(info).Device] {
		return nil, 0
	}
	if info.IsDir() {
		file, _ = dir.Open(name + "/.")
	} else {
		file, _, _ = tree.OpenFile(dir, name)
	}
	return file, tree.NodeOf(info).Device
}
