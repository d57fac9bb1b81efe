// Package aftermath names what a run left for the host to execute: the settings
// and hooks that no guard could hold, because they were absent or tracked.
package aftermath

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/rawtext"
	"github.com/cordon-sandbox/cordon/internal/state"
)

const (
	// maxFiles bounds the walk of one watched folder, and maxNamed a notice.
	maxFiles = 2000
	maxNamed = 10
)

// A Snapshot is how the watched files were before a run.
type Snapshot struct {
	plan   *plan.Plan
	stamps map[string]string
}

// Before takes a Snapshot.
func Before(p *plan.Plan) Snapshot {
	return Snapshot{plan: p, stamps: stamps(p.Watch.Present)}
}

// Notices compares it with the files as they are now. No command may be running.
func (s Snapshot) Notices() (notices []string) {
	touched := s.newExecutables()
	for path, stamp := range stamps(slices.Concat(s.plan.Watch.Present, s.plan.Watch.Absent)) {
		if s.stamps[path] != stamp {
			touched = append(touched, path)
		}
	}
	if len(touched) > 0 {
		notices = append(notices, "the run made or changed what the host may execute; look before you trust: "+s.list(touched))
	}
	added, err := s.keepGuarded()
	if len(added) > 0 {
		notices = append(notices, "git now tracks these, and they stay read-only until you edit them or pass --write: "+s.list(added))
	}
	if err != nil {
		notices = append(notices, fmt.Sprintf("cannot record that, so later runs can write them: %v", err))
	}
	return notices
}

// stamps describes each file at or beneath roots.
func stamps(roots []string) map[string]string {
	found := map[string]string{}
	for _, root := range roots {
		count := 0
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if count++; count > maxFiles {
				found[root] = "too many files to compare"
				return filepath.SkipAll
			}
			if info, statErr := os.Lstat(path); statErr == nil && (err != nil || !entry.IsDir()) {
				found[path] = fingerprint(info)
			}
			return nil
		})
	}
	return found
}

// newExecutables looks at the git folders that have appeared. A fresh clone has
// nothing that git would run, and is not worth a notice.
func (s Snapshot) newExecutables() (found []string) {
	now := s.plan.Watch.FindRepositories(s.plan.Rules)
	for _, gitDir := range now.GitDirs {
		if !slices.Contains(s.plan.Watch.GitDirs, gitDir) && s.plan.Rules.At(gitDir).Access == plan.Write {
			found = append(found, gitrepo.Executables(gitDir)...)
		}
	}
	return found
}

// keepGuarded remembers the guarded settings that the run added to git's index,
// which would otherwise make them writable in the next.
func (s Snapshot) keepGuarded() (added []string, err error) {
	for top, untracked := range s.plan.Watch.Untracked {
		added = append(added, gitrepo.Open(top).Tracked(untracked)...)
	}
	if len(added) == 0 || s.plan.State == "" {
		return nil, nil
	}
	store := s.plan.State.Store(s.plan.Workspace)
	guarded, err := store.Guarded()
	if err != nil {
		return nil, err
	}
	fresh := state.Guarded{}
	for _, path := range added {
		if info, err := os.Lstat(path); err == nil && guarded[rawtext.String(path)] != state.Stamp(info) {
			fresh[rawtext.String(path)] = state.Stamp(info)
		}
	}
	if len(fresh) == 0 {
		return nil, nil
	}
	maps.Copy(guarded, fresh)
	return rawtext.Convert[string](slices.Collect(maps.Keys(fresh))), store.SetGuarded(guarded)
}

// list names paths from the workspace, and at most maxNamed of them.
func (s Snapshot) list(files []string) string {
	for i, path := range files {
		if relative, err := filepath.Rel(s.plan.Workspace, path); err == nil && paths.Within(path, s.plan.Workspace) {
			files[i] = relative
		}
	}
	slices.Sort(files)
	if files = slices.Compact(files); len(files) > maxNamed {
		// By folder, so that a flood of files in one cannot push another out of sight.
		for i, path := range files {
			if first, _, nested := strings.Cut(path, string(filepath.Separator)); nested && first != "" {
				files[i] = first
			}
		}
		files = slices.Compact(files)
	}
	if extra := len(files) - 10*maxNamed; extra > 0 {
		files = append(files[:10*maxNamed], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(files, ", ")
}
