package plan

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// guardProjects guards the editor and agent settings in each directory that may be opened as a project:
// the writable directories, the checkouts in them, and those on the way to a working directory.
func (r *resolver) guardProjects() {
	watch := &r.plan.Watch
	watch.Untracked = map[string][]string{}
	watch.StillGuarded = map[string]bool{}
	dirs := slices.Concat(watch.Roots, watch.Tops)
	workingDirs := []string{r.dir.Path}
	if r.options.Named {
		workingDirs = append(workingDirs, r.options.CommandDirs...)
	}
	for _, dir := range workingDirs {
		for ; paths.Within(dir, r.workspace.Path) && !paths.IsRoot(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if r.rules.at(dir).Access == Write && watch.Guards(dir) {
			r.guardProject(dir)
		}
	}
}

// guardProject guards the settings in dir. Those that git tracks stay writable, or `git switch`
// would leave them stale.
func (r *resolver) guardProject(dir string) {
	var present, reasons []string
	for _, guard := range defaults.ProjectGuards {
		path := filepath.Join(dir, guard.Path)
		if !r.plan.Watch.Guards(path) {
			continue
		}
		if _, err := os.Lstat(path); hostfs.IsAbsent(err) {
			r.plan.Watch.Absent = append(r.plan.Watch.Absent, path)
			continue
		}
		present = append(present, path)
		reasons = append(reasons, guard.Reason)
	}
	if len(present) == 0 {
		return
	}
	top, tracked := r.trackedSettings(dir, present)
	for i, path := range present {
		r.guardUntracked(path, reasons[i], top, tracked)
	}
}

// trackedSettings returns the top of dir's checkout, and the files at or beneath settings that git tracks.
// It leaves out a file that git tracks only because a command added it: the index is writable, and must
// not widen a later run.
func (r *resolver) trackedSettings(dir string, settings []string) (top string, tracked []string) {
	checkout, found := hostfs.EnclosingCheckout(dir)
	if !found || r.isStrict() {
		return "", nil
	}
	tracked = gitrepo.Open(checkout.Top).Tracked(settings)
	if len(tracked) == 0 || r.plan.State == "" {
		return checkout.Top, tracked
	}
	guarded, _, err := r.plan.State.Guarded()
	if err != nil {
		if damaged := notice.StateDamaged(err); !slices.Contains(r.plan.Notices, damaged) {
			r.plan.Notices = append(r.plan.Notices, damaged)
		}
		return "", nil
	}
	stillGuarded := r.plan.Watch.StillGuarded
	for _, path := range tracked {
		_, stillGuarded[path] = guarded[rawtext.String(path)]
	}
	return checkout.Top, slices.DeleteFunc(tracked, func(path string) bool { return stillGuarded[path] })
}

// guardUntracked guards path if git tracks nothing at or beneath it. Otherwise it watches
// path, and guards each untracked thing in it.
func (r *resolver) guardUntracked(path, reason, top string, tracked []string) {
	watch := &r.plan.Watch
	if !slices.ContainsFunc(tracked, func(file string) bool { return paths.Within(file, path) }) {
		r.guard(path, reason)
		if top != "" && r.rules[path].Access == Read {
			watch.Untracked[top] = append(watch.Untracked[top], path)
		}
		return
	}
	if r.rules.has(path) {
		return
	}
	watch.Present = append(watch.Present, path)
	if slices.Contains(tracked, path) {
		return
	}
	children, _ := os.ReadDir(path)
	for _, child := range children {
		r.guardUntracked(filepath.Join(path, child.Name()), reason, top, tracked)
	}
}
