//go:build cgo

package runtime

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// setAside renames what has appeared at path, and returns nil if nothing has.
// The path had no links in it, so a link on the way is set aside in its place.
func setAside(path string) (moved *private.SetAside, err error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); errors.Is(err, unix.ENOENT) {
		return nil, nil
	}
	if filepath.Base(path) == "config.worktree" && stat.Mode&unix.S_IFMT == unix.S_IFREG && gitrepo.OnlySparse(path) {
		return nil, nil // the host's own, most likely, and harmless either way
	}
	dir, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { unix.Close(dir) }()
	reached := "/"
	for name := range strings.SplitSeq(path[1:], "/") {
		reached = filepath.Join(reached, name)
		next, err := unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
		if err != nil {
			return nil, nil // it has gone again, or git could not reach it either
		}
		if err = unix.Fstat(next, &stat); err == nil && reached != path && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			unix.Close(dir)
			dir = next
			continue
		}
		unix.Close(next)
		suffix := ".set-aside-" + strings.ToLower(rand.Text()[:6])
		if err = unix.Renameat(dir, name, dir, name+suffix); errors.Is(err, unix.ENOENT) {
			return nil, nil // another run was quicker
		} else if err != nil {
			return nil, fmt.Errorf("%s appeared, and cannot be set aside (%w); look at it before you run git or cordon there", reached, err)
		}
		return &private.SetAside{Path: rawtext.String(reached), NewName: rawtext.String(name + suffix)}, nil
	}
	return nil, nil
}
