package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// guardProjects guards the editor and agent settings in each directory that may be opened as a project:
// the writable directories, the checkouts in them, and those on the way to a working directory.
func (r *resolver) guardProjects() {
	watch := &r.plan.Watch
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

// guardProject guards the settings in dir.
func (r *resolver) guardProject(dir string) {
	// Names compare without case, as some file systems do. In a directory that cannot be listed, each is looked up.
	entries, listErr := os.ReadDir(dir)
	listed := map[string]bool{}
	for _, entry := range entries {
		listed[strings.ToLower(entry.Name())] = true
	}
	var present []defaults.Entry
	for _, guard := range defaults.ProjectGuards {
		path := filepath.Join(dir, guard.Path)
		first, _, _ := strings.Cut(guard.Path, "/")
		switch {
		case !r.plan.Watch.Guards(path):
		case listErr == nil && !listed[first], hostfs.IsMissing(path):
			r.plan.Watch.Absent = append(r.plan.Watch.Absent, path)
		default:
			present = append(present, defaults.Entry{Path: path, Reason: guard.Reason})
		}
	}
	r.guardSettings(dir, present...)
}

// guardSettings guards files that a project keeps in its work tree, at or beneath dir. Without a listener,
// those that git tracks stay writable, or `git switch` would leave them stale.
func (r *resolver) guardSettings(dir string, settings ...defaults.Entry) {
	if r.plan.Mediated {
		for _, entry := range settings {
			r.guardAs(entry.Path, entry.Reason, KindSettings)
		}
		return
	}
	var tracked []string
	if checkout, found := hostfs.EnclosingCheckout(dir); found && len(settings) > 0 && !r.isStrict() {
		var wanted []string
		for _, entry := range settings {
			wanted = append(wanted, entry.Path)
		}
		tracked = gitrepo.Open(checkout.Top).Tracked(wanted)
	}
	for _, entry := range settings {
		r.guardUntracked(entry.Path, entry.Reason, tracked)
	}
}

// guardUntracked guards path if git tracks nothing at or beneath it. Otherwise it watches
// path, and guards each untracked thing in it.
func (r *resolver) guardUntracked(path, reason string, tracked []string) {
	if !slices.ContainsFunc(tracked, func(file string) bool { return paths.Within(file, path) }) {
		r.guard(path, reason)
		return
	}
	if r.rules.has(path) {
		return
	}
	r.plan.Watch.Present = append(r.plan.Watch.Present, path)
	if slices.Contains(tracked, path) {
		return
	}
	children, _ := os.ReadDir(path)
	for _, child := range children {
		r.guardUntracked(filepath.Join(path, child.Name()), reason, tracked)
	}
}
