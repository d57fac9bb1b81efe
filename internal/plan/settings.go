package plan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/internal/rawtext"
	"github.com/cordon-sandbox/cordon/internal/state"
)

// guardSettings guards the editor and agent settings in dir. Those that git
// tracks stay writable, or `git switch` would leave them stale.
func (r *resolver) guardSettings(dir string) error {
	if r.rules.at(dir).Access != Write {
		return nil
	}
	var present []listedPath
	var wanted []string
	for _, entry := range projectSettings {
		path := filepath.Join(dir, entry.path)
		if _, err := os.Lstat(path); isAbsent(err) {
			r.plan.Watch.Absent = append(r.plan.Watch.Absent, path)
		} else {
			present, wanted = append(present, listedPath{path, entry.reason}), append(wanted, path)
		}
	}
	if len(present) == 0 {
		return nil
	}
	top, tracked, err := r.trackedSettings(dir, wanted)
	for _, entry := range present {
		r.guardUntracked(entry, top, tracked)
	}
	return err
}

// trackedSettings leaves out a file that git tracks only because a command added
// it: the index is writable, and must not widen a later run.
func (r *resolver) trackedSettings(dir string, wanted []string) (top string, tracked []string, err error) {
	around, found := checkoutAround(dir)
	if !found || r.isStrict() {
		return "", nil, nil
	}
	tracked = gitrepo.Open(around.path).Tracked(wanted)
	if len(tracked) == 0 || r.plan.State == "" {
		return around.path, tracked, nil
	}
	guarded, err := r.plan.State.Store(r.workspace.path).Guarded()
	return around.path, slices.DeleteFunc(tracked, func(path string) bool {
		stamp, listed := guarded[rawtext.String(path)]
		info, err := os.Lstat(path)
		return listed && err == nil && stamp == state.Stamp(info)
	}), err
}

// guardUntracked guards all of a folder in which git tracks nothing, and else
// each untracked thing in it.
func (r *resolver) guardUntracked(entry listedPath, top string, tracked []string) {
	watch := &r.plan.Watch
	if !slices.ContainsFunc(tracked, func(path string) bool { return paths.Within(path, entry.path) }) {
		r.guard(entry.path, entry.reason)
		if top != "" {
			if watch.Untracked == nil {
				watch.Untracked = map[string][]string{}
			}
			watch.Untracked[top] = append(watch.Untracked[top], entry.path)
		}
		return
	}
	if r.rules.has(entry.path) {
		return
	}
	watch.Present = append(watch.Present, entry.path)
	if slices.Contains(tracked, entry.path) {
		return
	}
	children, _ := os.ReadDir(entry.path)
	for _, child := range children {
		r.guardUntracked(listedPath{filepath.Join(entry.path, child.Name()), entry.reason}, top, tracked)
	}
}
