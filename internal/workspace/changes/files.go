package changes

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// locksDirectory is false where a set has a file for its lock, since a directory cannot be locked.
const locksDirectory = runtime.GOOS != "windows"

func lockSet(dir state.ChangeSet, mode state.LockMode) (*os.File, error) {
	if locksDirectory {
		return state.Lock(string(dir), mode)
	}
	return state.LockFile(filepath.Join(string(dir), "lock"), mode)
}

// lstat describes a file, with a link's target. It returns a nil result with any error.
func lstat(path string) (found *tree.Node, err error) {
	err = shortened(path, func(short string) error {
		info, err := os.Lstat(short)
		if err != nil {
			return err
		}
		n := tree.NodeOf(info)
		if n.Type == tree.Link {
			target, err := os.Readlink(short)
			if err != nil {
				return err
			}
			n.Target = rawtext.String(target)
		}
		found = &n
		return nil
	})
	return found, err
}

func exists(path string) bool {
	_, err := lstat(path)
	return err == nil
}

// listNames returns a directory's entries, in no order.
func listNames(path string) ([]string, error) {
	dir, err := openDir(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(-1)
}
