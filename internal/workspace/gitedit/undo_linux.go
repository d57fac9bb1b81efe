package gitedit

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// Release takes back every change that no other run needs, also those of runs that crashed. What
// cannot be taken back stays recorded, for a later run. That is an error only if the change was e's.
func (e *Edits) Release() error {
	for _, lock := range e.held {
		lock.Close()
	}
	if entries, _ := os.ReadDir(e.Registry); len(entries) == 0 {
		return nil
	}
	lock, err := state.Lock(e.Registry, state.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	byGitDir := map[rawtext.String][]record{}
	for _, r := range readRecords(e.Registry) {
		byGitDir[r.GitDir] = append(byGitDir[r.GitDir], r)
	}
	var failures []error
	for gitDir, records := range byGitDir {
		isOwn := slices.ContainsFunc(records, e.holds)
		err := undo(string(gitDir), records, isOwn)
		if err != nil && isOwn {
			failures = append(failures, fmt.Errorf("the denied files keep git's skip-worktree flag for now: %w; "+
				"cordon's next run clears it", err))
		}
	}
	return errors.Join(failures...)
}

// Sweep takes back the changes of the runs that crashed.
func Sweep(dir state.Dir) {
	if dir != "" {
		_ = (&Edits{Registry: dir.GitEdits()}).Release() // What fails stays recorded.
	}
}

// undo takes back what only the unused records of one git directory list, and then removes them.
func undo(path string, records []record, waitForGit bool) error {
	unused := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.inUse })
	if len(unused) == 0 {
		return nil
	}
	skipped, made := listed(records, func(r record) bool { return !r.inUse })
	stillSkipped, stillMade := listed(records, func(r record) bool { return r.inUse })
	maps.DeleteFunc(skipped, func(name string, _ bool) bool { return stillSkipped[name] })
	gitDir, err := openHostDir(path)
	if err == nil {
		defer gitDir.Close()
		for _, name := range []string{excludeFile, infoDir} {
			if made[name] && !stillMade[name] {
				removeIfEmpty(gitDir, name)
			}
		}
		err = clearFlags(gitDir, skipped, unused, waitForGit)
	}
	if err != nil && !isGone(err) {
		return err
	}
	for _, r := range unused {
		if err := os.Remove(r.path); err != nil {
			return err
		}
	}
	return nil
}

func clearFlags(gitDir *os.File, names map[string]bool, records []record, waitForGit bool) error {
	if len(names) == 0 {
		return nil
	}
	r := records[slices.IndexFunc(records, func(r record) bool { return len(r.Skipped) > 0 })]
	index, _, err := readIndex(gitDir, r.SHA256)
	if err != nil {
		return err
	}
	writer := indexWriter{gitDir: gitDir, isSHA256: r.SHA256, lockName: "index.lock"}
	if waitForGit {
		writer.patience = lockPatience
	}
	if r.InChangeSet {
		// An index that the run did not change must leave the set, or it would conflict with the host's next one.
		digest := digestWithout(index, names)
		if slices.ContainsFunc(records, func(r record) bool { return r.Original == digest }) {
			return unix.Unlinkat(int(gitDir.Fd()), "index", 0)
		}
		// No git works in a change set whose run has ended, so a lock that one has left there counts for nothing.
		writer.lockName = filepath.Base(r.path)
	}
	if !setSkipped(index, names, false) {
		return nil
	}
	return writer.setSkipped(names, false)
}

// removeIfEmpty leaves a file or directory that somebody has filled, since it is then theirs.
func removeIfEmpty(gitDir *os.File, name string) {
	dir, err := open(gitDir, filepath.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return
	}
	defer dir.Close()
	var stat unix.Stat_t
	err = unix.Fstatat(int(dir.Fd()), filepath.Base(name), &stat, unix.AT_SYMLINK_NOFOLLOW)
	switch {
	case err != nil:
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		_ = unix.Unlinkat(int(dir.Fd()), filepath.Base(name), unix.AT_REMOVEDIR)
	case stat.Size == 0:
		_ = unix.Unlinkat(int(dir.Fd()), filepath.Base(name), 0)
	}
}
