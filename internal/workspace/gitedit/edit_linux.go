package gitedit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/specs"
)

// These are the paths in a git directory that Edits may make.
const (
	infoDir     = "info"
	excludeFile = "info/exclude"
)

// maxExcludeSize bounds an exclude file, to which a Plan may add a line for each of its rules.
const maxExcludeSize = 16 << 20

// Edits are one run's changes. Its methods take a git directory as the sandbox sees it, so they
// write only where a command could.
type Edits struct {
	// Registry is the path of the registry's directory.
	Registry string
	held     []*os.File
}

// Skip flags c's denied files in its writable index. It returns the denied paths in which git tracks
// files, even if it cannot flag them.
func (e *Edits) Skip(gitDir *os.File, c specs.Checkout) (tracked []string, err error) {
	index, _, err := readIndex(gitDir, c.SHA256)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	names, tracked := deniedEntries(index, c)
	if len(names) == 0 {
		return nil, nil
	}
	if c.Index.Stored != "" {
		lock, err := state.LockNew(e.Registry, state.Exclusive)
		if err != nil {
			return tracked, err
		}
		defer lock.Close()
		// Another run may have cleared its flags before the lock was taken.
		if index, _, err = readIndex(gitDir, c.SHA256); err != nil {
			return tracked, err
		}
		if err := e.recordSkipped(index, names, c); err != nil {
			return tracked, err
		}
	}
	if !setSkipped(index, names, true) {
		return tracked, nil
	}
	writer := indexWriter{gitDir: gitDir, isSHA256: c.SHA256, lockName: "index.lock", patience: lockPatience}
	return tracked, writer.setSkipped(names, true)
}

// deniedEntries returns the names of the entries that c hides, and the denied paths that hide them.
func deniedEntries(index *gitrepo.Index, c specs.Checkout) (names map[string]bool, denied []string) {
	names = map[string]bool{}
	for _, entry := range index.Entries {
		if denial := c.Denial(entry.Name); denial != "" {
			names[entry.Name] = true
			denied = append(denied, denial)
		}
	}
	slices.Sort(denied)
	return names, slices.Compact(denied)
}

// recordSkipped records the entries among names whose flag is not the user's.
func (e *Edits) recordSkipped(index *gitrepo.Index, names map[string]bool, c specs.Checkout) error {
	r := record{GitDir: rawtext.String(filepath.Dir(c.Index.Stored)), SHA256: c.SHA256}
	r.InChangeSet = c.Index.Stored != c.Index.Path
	records := readRecords(e.Registry)
	// Under review, the index comes from the host with the flags of other runs.
	ours, _ := listed(records, func(other record) bool {
		return other.GitDir == r.GitDir || string(other.GitDir) == filepath.Dir(c.Index.Path)
	})
	held, _ := listed(records, func(other record) bool { return other.GitDir == r.GitDir && e.holds(other) })
	_, err := os.Lstat(c.Index.Stored)
	isCopied := r.InChangeSet && errors.Is(err, fs.ErrNotExist)
	recorded := map[string]bool{}
	for _, entry := range index.Entries {
		isNeeded := names[entry.Name] && (!entry.Skipped || ours[entry.Name])
		if !held[entry.Name] && (isNeeded || isCopied && ours[entry.Name]) {
			recorded[entry.Name] = true
		}
	}
	if len(recorded) == 0 {
		return nil
	}
	r.Skipped = rawtext.Convert[rawtext.String](slices.Sorted(maps.Keys(recorded)))
	if isCopied {
		r.Original = digestWithout(index, recorded)
	}
	return e.hold(r)
}

// digestWithout returns the digest that an index has without the flags of names.
func digestWithout(index *gitrepo.Index, names map[string]bool) string {
	plain := *index
	plain.Entries = slices.Clone(index.Entries)
	setSkipped(&plain, names, false)
	return fmt.Sprintf("%x", sha256.Sum256(plain.Encode()))
}

func (e *Edits) hold(r record) error {
	lock, err := r.write(e.Registry)
	if err != nil {
		return err
	}
	e.held = append(e.held, lock)
	return nil
}

func (e *Edits) holds(r record) bool {
	return slices.ContainsFunc(e.held, func(lock *os.File) bool { return lock.Name() == r.path })
}

// MakeExclude makes an empty info/exclude if the writable gitDir has none, or shares the one that another run made.
func (e *Edits) MakeExclude(gitDir *os.File, exclude specs.GitFile) error {
	if exclude.Stored != "" {
		lock, err := state.LockNew(e.Registry, state.Exclusive)
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := e.recordMade(gitDir, filepath.Dir(filepath.Dir(exclude.Stored))); err != nil {
			return err
		}
	}
	if !isMissing(gitDir, excludeFile) {
		return nil
	}
	if err := unix.Mkdirat(int(gitDir.Fd()), infoDir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := open(gitDir, excludeFile, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	return file.Close()
}

// recordMade records what is about to be made in gitDir, and what other runs have made. The host has gitDir at stored.
func (e *Edits) recordMade(gitDir *os.File, stored string) error {
	r := record{GitDir: rawtext.String(stored)}
	records := readRecords(e.Registry)
	_, ours := listed(records, func(other record) bool { return other.GitDir == r.GitDir })
	_, held := listed(records, func(other record) bool { return other.GitDir == r.GitDir && e.holds(other) })
	for _, name := range []string{infoDir, excludeFile} {
		if !held[name] && (ours[name] || isMissing(gitDir, name)) {
			r.Made = append(r.Made, rawtext.String(name))
		}
	}
	if len(r.Made) == 0 {
		return nil
	}
	return e.hold(r)
}

func isMissing(dir *os.File, name string) bool {
	file, err := open(dir, name, unix.O_PATH)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, fs.ErrNotExist)
}

// A Copy is content to show in place of a file. Its Data is nil if the file itself will do.
type Copy struct {
	Data    []byte
	ModTime time.Time
}

// SkippedCopy is Skip for an index that cannot be written.
func SkippedCopy(gitDir *os.File, c specs.Checkout) (_ Copy, tracked []string, _ error) {
	index, info, err := readIndex(gitDir, c.SHA256)
	if errors.Is(err, fs.ErrNotExist) {
		return Copy{}, nil, nil
	}
	if err != nil {
		return Copy{}, nil, err
	}
	names, tracked := deniedEntries(index, c)
	if !setSkipped(index, names, true) {
		return Copy{}, tracked, nil
	}
	return Copy{Data: index.Encode(), ModTime: info.ModTime()}, tracked, nil
}

// ExcludeCopy returns gitDir's info/exclude with a line for each of c's denied paths.
func ExcludeCopy(gitDir *os.File, c specs.Checkout) (Copy, error) {
	data, _, err := readFile(gitDir, excludeFile, maxExcludeSize)
	if err != nil {
		return Copy{}, err
	}
	text := gitrepo.Excluding(string(data), c.Denied)
	if text == string(data) {
		return Copy{}, nil
	}
	return Copy{Data: []byte(text), ModTime: time.Now()}, nil
}
