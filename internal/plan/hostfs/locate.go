package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// maxLinks is Linux's own limit on the links in one path.
const maxLinks = 40

// A Link is a symbolic link at Path that resolves to Target.
type Link struct {
	Path, Target string
}

// A Location is where a path really leads.
type Location struct {
	// Path is the real path: absolute, clean, and without symbolic links.
	Path string
	// Info is nil if nothing is there.
	Info fs.FileInfo
	// Links were followed on the way.
	Links []Link
}

// Exists reports whether there is a file of any type at loc.
func (loc Location) Exists() bool { return loc.Info != nil }

// IsDir reports whether there is a directory at loc.
func (loc Location) IsDir() bool { return loc.Exists() && loc.Info.IsDir() }

// Locate resolves an absolute path as the kernel would. What is missing at its
// end is kept as written. With an error, the Location is zero.
func Locate(path string) (Location, error) {
	if !filepath.IsAbs(path) {
		return Location{}, errors.New("not an absolute path")
	}
	loc := Location{Path: path}
	isReal, absent := probePath(path)
	if absent {
		return loc, nil
	}
	if !isReal {
		var w linkWalker
		resolved, err := w.walk("", path)
		if err != nil {
			return Location{}, err
		}
		loc = Location{Path: trueSpelling(resolved), Links: w.links}
	}
	info, err := os.Lstat(loc.Path)
	if err != nil && !IsAbsent(err) {
		return Location{}, cause(err)
	}
	loc.Info = info
	return loc, nil
}

// LocateExisting is Locate for a path that must exist. If it does not, the Location comes with the error.
func LocateExisting(path string) (Location, error) {
	loc, err := Locate(path)
	if err == nil && !loc.Exists() {
		return loc, syscall.ENOENT
	}
	return loc, err
}

// LocateDir is LocateExisting for a path that must be a directory.
func LocateDir(path string) (Location, error) {
	loc, err := LocateExisting(path)
	if err == nil && !loc.IsDir() {
		return loc, syscall.ENOTDIR
	}
	return loc, err
}

// A linkWalker resolves one path, and records the links that it follows.
type linkWalker struct {
	links []Link
	// followed also counts the links whose targets are still being resolved.
	followed int
}

// walk returns the real path of path, which starts at the real path dir unless it is absolute.
func (w *linkWalker) walk(dir, path string) (string, error) {
	if filepath.IsAbs(path) {
		volume := filepath.VolumeName(path)
		dir = volume + string(filepath.Separator)
		path = path[len(volume):]
	}
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		next, err := w.step(dir, name)
		if err != nil {
			return "", err
		}
		dir = next
	}
	return dir, nil
}

// step returns the real path of one name in dir.
func (w *linkWalker) step(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	if name == "" || name == "." || name == ".." {
		return path, nil
	}
	info, err := os.Lstat(path)
	switch {
	case IsAbsent(err):
		return path, nil
	case err != nil:
		return "", cause(err)
	case info.Mode()&fs.ModeSymlink == 0:
		return path, nil
	case w.followed == maxLinks:
		return "", syscall.ELOOP
	}
	w.followed++
	target, err := os.Readlink(path)
	if err != nil {
		return "", cause(err)
	}
	resolved, err := w.walk(dir, target)
	if err != nil {
		return "", err
	}
	w.links = append(w.links, Link{Path: path, Target: resolved})
	return resolved, nil
}

// trueSpelling gives a path the letter case and long names that the file system has,
// as far as it exists. A rule in another spelling would match nothing.
func trueSpelling(path string) string {
	if spelled, known := querySpelling(path); known {
		return spelled
	}
	if paths.IsRoot(path) {
		return path
	}
	return filepath.Join(trueSpelling(paths.Parent(path)), filepath.Base(path))
}

// IsAbsent reports whether err says that nothing is at a path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// IsWorldWritable reports whether every user may write to a file.
func IsWorldWritable(info fs.FileInfo) bool { return info.Mode()&0o002 != 0 }

// cause drops the call and the path from an error whose caller names them better.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
