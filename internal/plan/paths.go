package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// maxLinks is Linux's own limit on the links in one path.
const maxLinks = 40

// A location is where a path really leads.
type location struct {
	path string
	// info is nil where nothing exists.
	info fs.FileInfo
	// links were followed on the way.
	links []Link
}

// locate resolves an absolute path as the kernel would. What is missing at its
// end is kept as written.
func locate(path string) (location, error) {
	if !filepath.IsAbs(path) {
		return location{}, errors.New("not an absolute path")
	}
	loc := location{path: path}
	plain, absent := probePath(path)
	if absent {
		return loc, nil
	}
	var err error
	if !plain {
		resolved, err := loc.walk("", path, new(0))
		if err != nil {
			return location{}, err
		}
		loc.path = trueSpelling(resolved)
	}
	if loc.info, err = os.Lstat(loc.path); err != nil && !isAbsent(err) {
		return location{}, cause(err)
	}
	return loc, nil
}

func (loc *location) walk(dir, path string, followed *int) (string, error) {
	if filepath.IsAbs(path) {
		volume := filepath.VolumeName(path)
		dir, path = volume+string(filepath.Separator), path[len(volume):]
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		next := filepath.Join(dir, name)
		if name == "" || name == "." || name == ".." {
			dir = next
			continue
		}
		info, err := os.Lstat(next)
		if err != nil && !isAbsent(err) {
			return "", cause(err)
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			dir = next
			continue
		}
		if *followed++; *followed > maxLinks {
			return "", syscall.ELOOP
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", cause(err)
		}
		if dir, err = loc.walk(dir, target, followed); err != nil {
			return "", err
		}
		loc.links = append(loc.links, Link{Path: next, Target: dir})
	}
	return dir, nil
}

// trueSpelling gives a path the letter case and long names that the file system has,
// as far as it exists. A rule in another spelling would match nothing.
func trueSpelling(path string) string {
	if spelled, known := askSpelling(path); known {
		return spelled
	}
	if paths.IsRoot(path) {
		return path
	}
	return filepath.Join(trueSpelling(paths.Parent(path)), filepath.Base(path))
}

// locateExisting is locate for a path that must exist.
func locateExisting(path string) (location, error) {
	loc, err := locate(path)
	if err == nil && loc.info == nil {
		err = syscall.ENOENT
	}
	return loc, err
}

// locateDir is locate for a path that must be a directory.
func locateDir(path string) (location, error) {
	loc, err := locateExisting(path)
	if err == nil && !loc.info.IsDir() {
		err = syscall.ENOTDIR
	}
	return loc, err
}

func (loc location) rule(access Access, origin Origin, reason string) Rule {
	rule := Rule{Path: loc.path, Access: access, Origin: origin, Reason: reason}
	if loc.info != nil && loc.info.IsDir() {
		rule.IsDir, rule.Shared = true, loc.info.Mode()&0o002 != 0
	}
	return rule
}

// expand turns a path as the user wrote it into an absolute one.
func (h Host) expand(path, base string) (string, error) {
	switch {
	case path == "":
		return "", errors.New("the path is empty")
	case !paths.StartsAtHome(path):
		return paths.Anchor(path, base), nil
	case h.Home == "":
		return "", fmt.Errorf("%q needs a home folder, and HOME is not set", path)
	default:
		return h.Home + path[1:], nil
	}
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// cause drops the call and the path from an error whose caller names them better.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
