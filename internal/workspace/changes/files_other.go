//go:build !linux

package changes

import (
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// openRead follows no link, and waits for no pipe.
func openRead(path string) (*os.File, error) { return tree.Open(path) }

func openDir(path string) (*os.File, error) {
	dir, err := tree.OpenDir(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Open(".")
}

// findDir fails unless path is a directory with no link on the way.
func findDir(path string) error {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil && resolved != path && !paths.IsRoot(path) {
		return &os.PathError{Op: "open", Path: path, Err: os.ErrNotExist}
	}
	return err
}

func shortened(path string, act func(short string) error) error { return act(path) }

// Only a review has layers that an overlay has written.

func isCopiedUp(string) bool { return false }

func copyMetadata(string, *tree.Node, *os.File) {}
