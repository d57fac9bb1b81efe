package plan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// guardSettings guards the editor and agent settings in dir. Those that git
// tracks stay writable, or `git switch` would leave them stale.
func (r *resolver) guardSettings(dir string) {
	if r.rules.at(dir).Access != Write || !r.plan.Watch.Guards(dir) {
		return
	}
	var present []listedPath
	var wanted []string
	for _, entry := range projectSettings {
		path := filepath.Join(dir, entry.path)
		if !r.plan.Watch.Guards(path) {
			continue
		}
		if _, err := os.Lstat(path); isAbsent(err) {
			r.plan.Watch.Absent = append(r.plan.Watch.Absent, path)
		} else {
			present, wanted = append(present, listedPath{path, entry.reason}), append(wanted, path)
		}
	}
	if len(present) == 0 {
		return
	}
	top, tracked := r.trackedSettings(dir, wanted)
	for _, entry := range present {
		r.guardUntracked(entry, top, tracked)
	}
}

// trackedSettings leaves out a file that git tracks only because a command added
// it: the index is writable, and must not widen a later run.
func (r *resolver) trackedSettings(dir string, wanted []string) (top string, tracked []string) {
	around, found := checkoutAround(dir)
	if !found || r.isStrict() {
		return "", nil
	}
	tracked = gitrepo.Open(around.path).Tracked(wanted)
	if len(tracked) == 0 || r.plan.State == "" {
		return around.path, tracked
	}
	guarded, _, err := r.plan.State.Guarded()
	if err != nil {
		if damaged := notice.StateDamaged(err); !slices.Contains(r.plan.Notices, damaged) {
			r.addNotice(damaged)
		}
		return "", nil
	}
	return around.path, slices.DeleteFunc(tracked, func(path string) bool {
		_, listed := guarded[rawtext.String(path)]
		r.plan.Watch.StillGuarded[path] = listed
		return listed
	})
}

// guardUntracked guards all of a directory in which git tracks nothing, and else
// each untracked thing in it.
func (r *resolver) guardUntracked(entry listedPath, top string, tracked []string) {
	watch := &r.plan.Watch
	if !slices.ContainsFunc(tracked, func(path string) bool { return paths.Within(path, entry.path) }) {
		r.guard(entry.path, entry.reason)
		if top != "" && r.rules[entry.path].Access == Read {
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
