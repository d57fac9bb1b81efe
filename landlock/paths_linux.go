package landlock

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

const openHandle = unix.O_PATH | unix.O_CLOEXEC

func grantPath(ruleset int, rule PathRule) (err error) {
	var fd int
	if rule.NoLinks {
		fd, err = openWithoutLinks(string(rule.Path))
	} else {
		fd, err = unix.Open(string(rule.Path), openHandle, 0)
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	s := spread{ruleset: ruleset, access: rule.Access, above: map[inode]bool{}}
	var except []string
	seen := map[string]bool{}
	for _, written := range rule.Except {
		path := string(written)
		if !paths.Within(path, string(rule.Path)) {
			continue
		}
		except = append(except, strings.TrimPrefix(path[len(rule.Path):], "/"))
		for dir := paths.Parent(path); !seen[dir]; dir = paths.Parent(dir) {
			var stat unix.Stat_t
			if seen[dir] = true; unix.Stat(dir, &stat) == nil {
				s.above[inode{stat.Dev, stat.Ino}] = true
			}
		}
	}
	return s.grant(fd, except)
}

type inode struct{ device, number uint64 }

// A spread is one rule on its way around its exceptions.
type spread struct {
	ruleset int
	access  FS
	// above holds the directories above the exceptions. A grant sticks to an inode, so
	// one on a second mount of these would open the exceptions too.
	above map[inode]bool
}

// openWithoutLinks goes name by name, since a seccomp filter may refuse openat2.
// A link at the end is opened itself, and a rule on that grants nothing.
func openWithoutLinks(path string) (int, error) {
	fd, err := unix.Open("/", openHandle, 0)
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		parent := fd
		fd, err = unix.Openat(parent, name, openHandle|unix.O_NOFOLLOW, 0)
		unix.Close(parent)
	}
	return fd, err
}

// grant covers all beneath fd but the relative paths in except.
func (s spread) grant(fd int, except []string) error {
	if len(except) == 0 {
		return grant(s.ruleset, fd, s.access)
	}
	if slices.Contains(except, "") {
		return nil
	}
	// A directory that cannot be listed is still entered by the names that are known.
	entries := map[string][]string{}
	for _, path := range except {
		name, rest, _ := strings.Cut(path, "/")
		entries[name] = append(entries[name], rest)
	}
	listed, err := list(fd)
	if err != nil && !isOutOfReach(err) {
		return err
	}
	for _, entry := range listed {
		if _, known := entries[entry.Name()]; !known && entry.Type() != fs.ModeSymlink {
			if err := s.grantEntry(fd, entry.Name(), nil, entry.IsDir()); err != nil && !isOutOfReach(err) {
				return err
			}
		}
	}
	for name, beneath := range entries {
		if slices.Contains(beneath, "") {
			continue
		}
		if err := s.grantEntry(fd, name, beneath, false); err != nil && !isOutOfReach(err) {
			return err
		}
	}
	return nil
}

func (s spread) grantEntry(dir int, name string, except []string, mayBeAbove bool) error {
	fd, err := unix.Openat(dir, name, openHandle|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if mayBeAbove {
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil || s.above[inode{stat.Dev, stat.Ino}] {
			return err
		}
	}
	return s.grant(fd, except)
}

func list(dir int) ([]fs.DirEntry, error) {
	fd, err := unix.Openat(dir, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "folder")
	defer file.Close()
	return file.ReadDir(-1)
}

// isOutOfReach tells an entry that is gone, closed or broken, and so gets no
// grant, from a shortage that would leave sound ones without theirs.
func isOutOfReach(err error) bool {
	return !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) && !errors.Is(err, unix.ENOMEM)
}

func grant(ruleset, fd int, access FS) error {
	if access&^onFiles != 0 {
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil {
			return err
		}
		if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			access &= onFiles
		}
	}
	if access == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: uint64(access), ParentFd: fd}, 0)
}
