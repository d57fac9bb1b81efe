// Package audit names what a run left for the host to execute: the settings
// and hooks that no guard could cover, because they were absent or tracked. It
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
	// A notice names up to maxFilesNamed files. Past that, it names up to maxDirsNamed directories.
	maxFilesNamed = 10
	maxDirsNamed  = 100
)

// A Snapshot is how the watched files were before a run.
type Snapshot struct {
	// Shared says that a change may as well be the user's own, as in a named sandbox.
	Shared bool

	plan *plan.Plan
	// present lists the watched paths that exist.
	present []string
	// files and indexes hold the fingerprints of what is in present, and of git's indexes.
	files, indexes map[string]string
}

// Before takes a Snapshot, and records what the command is about to be able to do.
// unguarded lists the guards that the backend lacks.
func Before(p *plan.Plan, unguarded []string) (Snapshot, error) {
	s := Snapshot{plan: p, present: slices.Concat(p.Watch.Present, unguarded)}
	s.files = fingerprints(s.present)
	s.indexes = fingerprints(indexFiles(p.Watch.GitDirs))
	for _, root := range p.Watch.Roots {
		if p.State == "" {
			break
		}
		if err := p.State.MarkWritable(root); err != nil {
			return s, fmt.Errorf("record the run in %s: %w", p.State, err)
		}
	}
	return s, nil
}

// Stamped lists the files and directories whose content the Snapshot compares.
func (s Snapshot) Stamped() []string { return s.present }

// Drop releases a Snapshot under which no command ran. It takes the place of Notices.
func (s Snapshot) Drop() {
}

// Notices compares the Snapshot with the files as they are now. If a command may still be
// running, another Snapshot must have been taken first.
func (s Snapshot) Notices() (notices []report.Notice) {
	now := s.plan.Watch.FindRepositories(s.plan.Rules)
	touched := s.newExecutables(now)
	for path, fingerprint := range fingerprints(slices.Concat(s.present, s.plan.Watch.Absent)) {
		if s.files[path] != fingerprint {
			touched = append(touched, path)
		}
	}
	if len(touched) > 0 && s.Shared {
		notices = append(notices, notice.ExecutableChangedMeanwhile(s.list(touched)))
	} else if len(touched) > 0 {
		notices = append(notices, notice.ExecutableChanged(s.list(touched)))
	}
	for _, top := range now.Tops {
		// The next run takes a new checkout around the working directory for its workspace.
		isNew := !slices.Contains(s.plan.Watch.Tops, top)
		if isNew && top != s.plan.Workspace && paths.Within(top, s.plan.Workspace) && paths.Within(s.plan.Dir, top) {
			notices = append(notices, notice.WorkspaceMoved(top))
		}
	}
	return notices
}

// fingerprints returns the fingerprint of each file at or beneath roots.
func fingerprints(roots []string) map[string]string {
	found := map[string]string{}
	walk(roots, func(path string, info fs.FileInfo) { found[path] = fingerprint(info) })
	return found
}

// walk visits the files, and the directories that are closed or too large to see into.
func walk(roots []string, visit func(string, fs.FileInfo)) {
	visitPath := func(path string) {
		if info, err := os.Lstat(path); err == nil {
			visit(path, info)
		}
	}
	for _, root := range roots {
		count := 0
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			count++
			switch {
			case count > maxFiles:
				visitPath(root)
				return filepath.SkipAll
			case entry == nil:
				// The root does not exist.
			case err == nil && entry.Type().IsRegular() && isSampleHook(path):
			case err != nil, !entry.IsDir():
				visitPath(path)
			}
			return nil
		})
	}
}

// isSampleHook reports whether path is among those that git makes, and never runs.
func isSampleHook(path string) bool {
	return strings.HasSuffix(path, ".sample") &&
		strings.HasSuffix(paths.Parent(path), filepath.FromSlash("/.git/hooks"))
}

func indexFiles(gitDirs []string) (files []string) {
	for _, gitDir := range gitDirs {
		files = append(files, filepath.Join(gitDir, "index"))
	}
	return files
}

// newExecutables lists what git would run in the git directories that have appeared, and the
// directories that can no longer be searched. A fresh clone has nothing that git would run.
func (s Snapshot) newExecutables(now plan.Repositories) (found []string) {
	watch := s.plan.Watch
	for _, gitDir := range s.reachableGitDirs(now) {
		isNew := gitDir != "" && !slices.Contains(watch.GitDirs, gitDir)
		if isNew && watch.Guards(gitDir) && s.plan.Rules.At(gitDir).Access == plan.Write {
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

// reachableGitDirs returns the git directories of now, and of the repositories that a changed index
// links to. `git status` enters those at any depth.
func (s Snapshot) reachableGitDirs(now plan.Repositories) []string {
	indexes := fingerprints(indexFiles(now.GitDirs))
	gitDirs := slices.Clone(now.GitDirs)
	tops := slices.Clone(now.Tops)
	for i := 0; i < len(tops) && i < plan.MaxRules; i++ {
		checkout := gitrepo.Open(tops[i])
		gitDirs = append(gitDirs, checkout.GitDir, checkout.CommonDir)
		index := filepath.Join(checkout.GitDir, "index")
		isLinked := i >= len(now.Tops)
		if isLinked || indexes[index] != s.indexes[index] {
			isKnown := func(top string) bool { return slices.Contains(tops, top) }
			tops = append(tops, slices.DeleteFunc(checkout.Gitlinks(), isKnown)...)
		}
	}
	slices.Sort(gitDirs)
	return slices.Compact(gitDirs)
}

// list names files for a notice, relative to the workspace if they lie in it.
func (s Snapshot) list(files []string) string {
	for i, path := range files {
		if relative, err := filepath.Rel(s.plan.Workspace, path); err == nil && paths.Within(path, s.plan.Workspace) {
			files[i] = relative
		}
	}
	slices.Sort(files)
	files = slices.Compact(files)
	if len(files) > maxFilesNamed {
		// Naming directories keeps a flood of files in one from pushing another out of sight.
		for i, path := range files {
			if first, _, nested := strings.Cut(path, string(filepath.Separator)); nested && first != "" {
				files[i] = first
			}
		}
		files = slices.Compact(files)
	}
	if extra := len(files) - maxDirsNamed; extra > 0 {
		files = append(files[:maxDirsNamed], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(files, ", ")
}
