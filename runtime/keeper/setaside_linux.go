//go:build cgo

package keeper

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

// Some files that the host would act on cannot be guarded by a mount, because they must not exist at all.
// If one appears, it is set aside: renamed, so that the host ignores it and the user can look at it.

// maxSetAsideNotices keeps a command that creates such a file in a loop from filling memory.
const maxSetAsideNotices = 10

// setAsideAll tries every path, and returns the first failure.
func (s *sandbox) setAsideAll() error {
	var first error
	for _, path := range s.extension.SetAside {
		if err := s.setAside(path); err != nil && first == nil {
			first = err
		}
	}
	return first
}

// setAside renames what has appeared at path, if anything has. The path had no symbolic links
// in it, so a link on the way to it is set aside in its place.
func (s *sandbox) setAside(path string) error {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); errors.Is(err, unix.ENOENT) {
		return nil
	}
	if filepath.Base(path) == "config.worktree" && stat.Mode&unix.S_IFMT == unix.S_IFREG && gitrepo.OnlySparse(path) {
		return nil // The host's git most likely wrote it, and it is harmless either way.
	}
	dir, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { unix.Close(dir) }()
	reached := "/"
	for name := range strings.SplitSeq(path[1:], "/") {
		reached = filepath.Join(reached, name)
		next, err := unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
		if err != nil {
			break // It has gone again, or git could not reach it either.
		}
		if err := unix.Fstat(next, &stat); err != nil && reached != path {
			unix.Close(next)
			return fmt.Errorf("%s appeared, and cannot be set aside: %s: %w", path, reached, err)
		}
		if reached == path || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			unix.Close(next)
			return s.renameAside(dir, reached)
		}
		unix.Close(dir)
		dir = next
	}
	return nil
}

// renameAside renames path through dir, a descriptor of its directory, and notes that for the supervisor.
func (s *sandbox) renameAside(dir int, path string) error {
	name := filepath.Base(path)
	newName := name + ".set-aside-" + strings.ToLower(rand.Text()[:6])
	err := unix.Renameat(dir, name, dir, newName)
	if errors.Is(err, unix.ENOENT) {
		return nil // Another run was quicker.
	}
	if err != nil {
		return fmt.Errorf(
			"%s appeared, and cannot be set aside (%w); look at it before you run git or cordon there", path, err)
	}
	if len(s.ended.SetAside) < maxSetAsideNotices {
		notice := private.SetAside{Path: rawtext.String(path), NewName: rawtext.String(newName)}
		s.ended.SetAside = append(s.ended.SetAside, notice)
	}
	return nil
}
