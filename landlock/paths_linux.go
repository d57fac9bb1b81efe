package landlock

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/paths"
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
	var except []string
	for _, path := range rule.Except {
		if paths.Within(string(path), string(rule.Path)) {
			except = append(except, strings.TrimPrefix(string(path[len(rule.Path):]), "/"))
		}
	}
	return grantExcept(ruleset, fd, rule.Access, except)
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

// grantExcept grants all beneath fd but the relative paths in except.
func grantExcept(ruleset, fd int, access FS, except []string) error {
	if len(except) == 0 {
		return grant(ruleset, fd, access)
	}
	if slices.Contains(except, "") {
		return nil
	}
	// A folder that cannot be listed is still entered by the names that are known.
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
			entries[entry.Name()] = nil
		}
	}
	for name, beneath := range entries {
		if slices.Contains(beneath, "") {
			continue
		}
		if err := grantEntry(ruleset, fd, name, access, beneath); err != nil && !isOutOfReach(err) {
			return err
		}
	}
	return nil
}

func grantEntry(ruleset, dir int, name string, access FS, except []string) error {
	fd, err := unix.Openat(dir, name, openHandle|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return grantExcept(ruleset, fd, access, except)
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
