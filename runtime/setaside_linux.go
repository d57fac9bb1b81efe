//go:build cgo

package runtime

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// setAside renames what has appeared at path, and returns a notice if it did.
// The path had no links in it, so a link on the way is set aside in its place.
func setAside(path string) (notice string, err error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); errors.Is(err, unix.ENOENT) {
		return "", nil
	}
	if filepath.Base(path) == "config.worktree" && stat.Mode&unix.S_IFMT == unix.S_IFREG && gitrepo.OnlySparse(path) {
		return "", nil // the host's own, most likely, and harmless either way
	}
	dir, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer func() { unix.Close(dir) }()
	reached := "/"
	for name := range strings.SplitSeq(path[1:], "/") {
		reached = filepath.Join(reached, name)
		next, err := unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
		if err != nil {
			return "", nil // it has gone again, or git could not reach it either
		}
		if err = unix.Fstat(next, &stat); err == nil && reached != path && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			unix.Close(dir)
			dir = next
			continue
		}
		unix.Close(next)
		suffix := ".set-aside-" + strings.ToLower(rand.Text()[:6])
		if err = unix.Renameat(dir, name, dir, name+suffix); errors.Is(err, unix.ENOENT) {
			return "", nil // another run was quicker
		} else if err != nil {
			return "", fmt.Errorf("%s appeared, and cannot be set aside (%w); look at it before you run git or cordon there", reached, err)
		}
		return fmt.Sprintf("%s appeared, which would change what the host runs; it is now %s", reached, name+suffix), nil
	}
	return "", nil
}
