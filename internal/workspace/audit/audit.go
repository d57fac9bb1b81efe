// Package audit names what a run left for the host to execute: the settings
// and hooks that no guard could hold, because they were absent or tracked. It
// also keeps the records by which one run cannot widen the next.
package audit

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// maxFiles bounds the walk of one watched directory.
	maxFiles = 2000
	// A notice names files up to maxFilesNamed, and else directories up to maxFoldersNamed.
	maxFilesNamed, maxFoldersNamed = 10, 100
)

// A Snapshot is how the watched files were before a run.
type Snapshot struct {
	// Shared says that a change may as well be the user's own, as in a sandbox that stays up.
	Shared bool

	plan            *plan.Plan
	present         []string
	stamps, indexes map[string]string
	history         history
}

// Before takes a Snapshot, and records what the command is about to be able to do.
// unguarded lists the guards that the backend lacks.
func Before(p *plan.Plan, unguarded []string) (Snapshot, error) {
	s := Snapshot{plan: p, present: slices.Concat(p.Watch.Present, unguarded), indexes: stamps(indexFiles(p.Watch.GitDirs))}
	s.stamps = stamps(s.present)
	var err error
	if s.history, err = openHistory(p); err != nil {
		return s, fmt.Errorf("record the run in %s: %w", p.State, err)
	}
	return s, nil
}

// Stamped lists the files and directories whose content it compares.
func (s Snapshot) Stamped() []string { return s.present }

// Drop is Notices for a time in which nothing ran.
func (s Snapshot) Drop() {
	if len(s.history.files) > 0 {
		_ = s.history.record.Set(nil) // at worst, more stays guarded than need be
	}
}

// Notices compares it with the files as they are now. If a command may still be
// running, another Snapshot must have been taken first.
func (s Snapshot) Notices() (notices []report.Notice) {
	now := s.plan.Watch.FindRepositories(s.plan.Rules)
	touched := s.newExecutables(now)
	for path, stamp := range stamps(slices.Concat(s.present, s.plan.Watch.Absent)) {
		if s.stamps[path] != stamp {
			touched = append(touched, path)
		}
	}
	if len(touched) > 0 && s.Shared {
		notices = append(notices, notice.ExecutableChangedMeanwhile(s.list(touched)))
	} else if len(touched) > 0 {
		notices = append(notices, notice.ExecutableChanged(s.list(touched)))
	}
	for _, top := range now.Tops {
		if top != s.plan.Workspace && paths.Within(top, s.plan.Workspace) && paths.Within(s.plan.Dir, top) && !slices.Contains(s.plan.Watch.Tops, top) {
			notices = append(notices, notice.WorkspaceMoved(top))
		}
	}
	if added := s.history.close(); len(added) > 0 {
		notices = append(notices, notice.StillGuarded(s.list(added)))
	}
	return notices
}

// stamps describes each file at or beneath roots.
func stamps(roots []string) map[string]string {
	found := map[string]string{}
	walk(roots, func(path string, info fs.FileInfo) { found[path] = fingerprint(info) })
	return found
}

// walk visits the files, and the directories that are closed or too large to see into.
func walk(roots []string, visit func(string, fs.FileInfo)) {
	for _, root := range roots {
		count := 0
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if count++; count > maxFiles {
				path, err = root, filepath.SkipAll
			}
			if entry == nil || err == nil && entry.Type().IsRegular() && isSampleHook(path) {
				return nil
			}
			if info, statErr := os.Lstat(path); statErr == nil && (err != nil || !entry.IsDir()) {
				visit(path, info)
			}
			if count > maxFiles {
				return filepath.SkipAll
			}
			return nil
		})
	}
}

// isSampleHook reports whether path is among those that git makes, and never runs.
func isSampleHook(path string) bool {
	return strings.HasSuffix(path, ".sample") && strings.HasSuffix(paths.Parent(path), filepath.FromSlash("/.git/hooks"))
}

func indexFiles(gitDirs []string) (files []string) {
	for _, gitDir := range gitDirs {
		files = append(files, filepath.Join(gitDir, "index"))
	}
	return files
}

// newExecutables looks at the git directories that have appeared. A fresh clone has
// nothing that git would run, and is not worth a notice.
func (s Snapshot) newExecutables(now plan.Repositories) (found []string) {
	watch, gitDirs := s.plan.Watch, now.GitDirs
	// git status enters each repository that an index links to, at any depth.
	indexes, tops := stamps(indexFiles(now.GitDirs)), slices.Clone(now.Tops)
	for i := 0; i < len(tops) && i < plan.MaxRules; i++ {
		c := gitrepo.Open(tops[i])
		gitDirs = append(gitDirs, c.GitDir, c.CommonDir)
		if index := filepath.Join(c.GitDir, "index"); i >= len(now.Tops) || indexes[index] != s.indexes[index] {
			tops = append(tops, slices.DeleteFunc(c.Gitlinks(), func(top string) bool { return slices.Contains(tops, top) })...)
		}
	}
	slices.Sort(gitDirs)
	for _, gitDir := range slices.Compact(gitDirs) {
		if gitDir != "" && !slices.Contains(watch.GitDirs, gitDir) && watch.Guards(gitDir) && s.plan.Rules.At(gitDir).Access == plan.Write {
			found = append(found, gitrepo.Executables(gitDir)...)
		}
	}
	for _, dir := range now.Closed {
		if !slices.Contains(watch.Closed, dir) {
			found = append(found, dir)
		}
	}
	return found
}

// list names paths from the workspace.
func (s Snapshot) list(files []string) string {
	for i, path := range files {
		if relative, err := filepath.Rel(s.plan.Workspace, path); err == nil && paths.Within(path, s.plan.Workspace) {
			files[i] = relative
		}
	}
	slices.Sort(files)
	if files = slices.Compact(files); len(files) > maxFilesNamed {
		// By directory, so that a flood of files in one cannot push another out of sight.
		for i, path := range files {
			if first, _, nested := strings.Cut(path, string(filepath.Separator)); nested && first != "" {
				files[i] = first
			}
		}
		files = slices.Compact(files)
	}
	if extra := len(files) - maxFoldersNamed; extra > 0 {
		files = append(files[:maxFoldersNamed], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(files, ", ")
}
