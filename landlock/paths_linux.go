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
	g := partialGrant{ruleset: ruleset, access: rule.Access, ancestors: map[inode]bool{}}
	var except []string
	seen := map[string]bool{}
	for _, written := range rule.Except {
		path := string(written)
		if !paths.Within(path, string(rule.Path)) {
			continue
		}
		except = append(except, strings.TrimPrefix(path[len(rule.Path):], "/"))
		for dir := paths.Parent(path); !seen[dir]; dir = paths.Parent(dir) {
			seen[dir] = true
			var stat unix.Stat_t
			if err := unix.Stat(dir, &stat); err == nil {
				g.ancestors[inodeOf(&stat)] = true
			}
		}
	}
	return g.grant(fd, except)
}

type inode struct{ device, number uint64 }

func inodeOf(stat *unix.Stat_t) inode { return inode{device: stat.Dev, number: stat.Ino} }

// A partialGrant adds one PathRule as many of the kernel's rules, which leave out its exceptions.
type partialGrant struct {
	ruleset int
	access  FS
	// ancestors holds the directories above the exceptions. A grant applies to an inode, so
	// one on a second mount of these would open the exceptions too.
	ancestors map[inode]bool
}

// openWithoutLinks opens one name at a time, since a seccomp filter may refuse openat2.
// A link at the end is opened itself, and a rule on that grants nothing.
func openWithoutLinks(path string) (int, error) {
	fd, err := unix.Open("/", openHandle, 0)
	if err != nil {
		return -1, err
	}
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		next, err := unix.Openat(fd, name, openHandle|unix.O_NOFOLLOW, 0)
		unix.Close(fd)
		if err != nil {
			return -1, err
		}
		fd = next
	}
	return fd, nil
}

// grant covers all beneath fd but the relative paths in except, where "" stands for fd itself.
func (g partialGrant) grant(fd int, except []string) error {
	if len(except) == 0 {
		return grant(g.ruleset, fd, g.access)
	}
	if slices.Contains(except, "") {
		return nil
	}
	exceptByEntry := map[string][]string{}
	for _, path := range except {
		name, rest, _ := strings.Cut(path, "/")
		exceptByEntry[name] = append(exceptByEntry[name], rest)
	}
	listed, err := list(fd)
	if err != nil && !isOutOfReach(err) {
		return err
	}
	for _, entry := range listed {
		if _, hasException := exceptByEntry[entry.Name()]; hasException || entry.Type() == fs.ModeSymlink {
			continue
		}
		if err := g.grantEntry(fd, entry.Name(), nil, entry.IsDir()); err != nil && !isOutOfReach(err) {
			return err
		}
	}
	// These names are known, so they are entered even in a directory that cannot be listed.
	for name, beneath := range exceptByEntry {
		if slices.Contains(beneath, "") {
			continue
		}
		if err := g.grantEntry(fd, name, beneath, false); err != nil && !isOutOfReach(err) {
			return err
		}
	}
	return nil
}

// grantEntry is grant for a name in dir. With skipAncestor, it grants nothing on one of g.ancestors.
func (g partialGrant) grantEntry(dir int, name string, except []string, skipAncestor bool) error {
	fd, err := unix.Openat(dir, name, openHandle|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if skipAncestor {
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil || g.ancestors[inodeOf(&stat)] {
			return err
		}
	}
	return g.grant(fd, except)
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

// isOutOfReach reports whether an error is the entry's own: it is gone, closed or broken, and needs no
// grant. A shortage of descriptors or memory is not, since it would leave good entries without theirs.
func isOutOfReach(err error) bool {
	return !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) && !errors.Is(err, unix.ENOMEM)
}

// grant adds one rule to the kernel's ruleset. For a file, it drops the rights that only a directory can have.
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
