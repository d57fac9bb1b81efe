package plan

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// guardVariable lists the absolute paths of the code that has started cordon, such as a package in node_modules.
const guardVariable = "CORDON_GUARD"

// addGuards makes read-only, in the writable directories, what the host would execute.
func (r *resolver) addGuards() error {
	if !r.protects() {
		return nil
	}
	watch := &r.plan.Watch
	for _, rule := range r.rules.sorted() {
		if rule.Access == Write && rule.IsDir && rule.Kind != KindState {
			watch.Roots = append(watch.Roots, rule.Path)
		}
	}
	if len(watch.Roots) == 0 {
		return nil
	}
	r.plan.Mediated = r.mediates()
	r.addWorkspaceAsRoot()
	// These come first, so that --unguard does not apply to them.
	r.guardOwnFiles()
	for _, written := range r.policy.Files.Unguard {
		if err := r.unguard(written); err != nil {
			return fmt.Errorf("--unguard %s: %w", written, err)
		}
	}
	for _, guard := range r.homeGuards() {
		if r.rules.at(guard.Path).Access == Write {
			r.guard(guard.Path, guard.Reason)
		}
	}
	r.findRepositories()
	r.guardRepositories()
	r.guardProjects()
	return nil
}

// homeGuards returns the table of that name, with its paths on this host, and the files that those source.
func (r *resolver) homeGuards() (guards []defaults.Entry) {
	for _, path := range r.shellFiles {
		if loc, err := hostfs.Locate(path); err == nil {
			guards = append(guards, defaults.Entry{Path: loc.Path, Reason: "the shell runs it"})
		}
	}
	for _, guard := range defaults.HomeGuards {
		for _, path := range r.host.AllPaths(guard.Path, r.homes) {
			guards = append(guards, defaults.Entry{Path: path, Reason: guard.Reason})
		}
	}
	return guards
}

// guardOwnFiles keeps a run from changing the restrictions of the next.
func (r *resolver) guardOwnFiles() {
	r.guard(r.host.Executable, "cordon's binary")
	for _, path := range filepath.SplitList(r.host.Variable(guardVariable)) {
		if filepath.IsAbs(path) {
			r.guard(path, "it starts cordon")
		}
	}
	for _, file := range r.options.PolicyFiles {
		r.guard(file, "the policy in use")
	}
	if file := r.host.UserPolicyFile(); file != "" {
		r.guardOrSetAside(filepath.Dir(file), "the policy in use")
		r.guardOrSetAside(file, "the policy in use")
	}
}

func (r *resolver) unguard(written string) error {
	loc, err := r.host.Locate(written, r.workspace.Path)
	if err != nil {
		return err
	}
	if err := r.checkLinks(loc); err != nil {
		return err
	}
	if err := checkGrantable(loc.Path); err != nil {
		return err
	}
	r.plan.Watch.Unguarded = append(r.plan.Watch.Unguarded, loc.Path)
	return nil
}

// mediates reports whether the supervisor is to perform the writes to settings and to git's config. Under
// review no write reaches the host, and the plain preset holds nothing back.
func (r *resolver) mediates() bool {
	// Nor is anything held in a directory such as /tmp.
	isChecked := func(root string) bool { return !r.rules[root].WorldWritable || root == r.workspace.Path }
	return slices.ContainsFunc(r.plan.Watch.Roots, isChecked) &&
		r.host.HasListener && r.plan.State != "" && !r.isPlain() && !r.isReviewed()
}

// guard makes path read-only if it is writable. If it is absent, it is looked for after the run.
func (r *resolver) guard(path, reason string) { r.guardAs(path, reason, KindOrdinary) }

func (r *resolver) guardAs(path, reason string, kind Kind) {
	if creatable := r.guardExisting(path, reason, kind); creatable != "" {
		r.plan.Watch.Absent = append(r.plan.Watch.Absent, creatable)
	}
}

// guardOrSetAside is guard for a path that is renamed if the command creates it.
func (r *resolver) guardOrSetAside(path, reason string) {
	if creatable := r.guardExisting(path, reason, KindOrdinary); creatable != "" {
		r.plan.Watch.SetAside = append(r.plan.Watch.SetAside, creatable)
	}
}

// guardExisting makes path read-only if it is writable. If nothing is there and the command could
// create it, it returns the real path.
func (r *resolver) guardExisting(path, reason string, kind Kind) (creatable string) {
	loc, err := hostfs.Locate(path)
	if errors.Is(err, fs.ErrPermission) {
		r.guardClosedDir(filepath.Dir(path))
	}
	if err != nil || !r.plan.Watch.Guards(loc.Path) {
		return ""
	}
	r.guardLinks(loc)
	// A writable path with a rule of its own was granted by name, which lifts its guard.
	if r.rules.at(loc.Path).Access != Write || r.rules.has(loc.Path) {
		return ""
	}
	if !loc.Exists() {
		return loc.Path
	}
	rule := newRule(loc, Read, Default, reason)
	rule.Kind = kind
	rule.MayVanish = true
	r.rules.add(rule)
	if rule.IsDir {
		// A hook, for example, may be a link to a script in the work tree.
		for _, link := range linksIn(loc.Path) {
			r.guardLinked(link, reason)
		}
	}
	return ""
}

// guardLinked guards what a link in a guarded directory, or a value in git's config, leads to.
func (r *resolver) guardLinked(path, reason string) {
	loc, err := hostfs.Locate(path)
	isInGitDir := func(gitDir string) bool { return paths.Within(loc.Path, gitDir) }
	isInCheckout := func(top string) bool { return paths.Within(loc.Path, top) }
	watch := r.plan.Watch
	inWorkTree := slices.ContainsFunc(watch.Tops, isInCheckout) || paths.Within(loc.Path, r.workspace.Path)
	inWorkTree = inWorkTree && !slices.ContainsFunc(watch.GitDirs, isInGitDir)
	if err != nil || !inWorkTree || r.rules.at(loc.Path).Access != Write {
		r.guard(path, reason)
		return
	}
	r.guardLinks(loc)
	r.guardSettings(paths.Parent(loc.Path), defaults.Entry{Path: loc.Path, Reason: reason})
}

// guardClosedDir makes a directory that cannot be searched read-only. Otherwise one
// run could close it to hide what needs a guard, and the next could open it again.
func (r *resolver) guardClosedDir(dir string) {
	loc, err := hostfs.LocateDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		r.guardClosedDir(filepath.Dir(dir))
	}
	if err != nil || r.rules.at(loc.Path).Access != Write || hostfs.OwnerOf(loc.Info).UID != r.host.Caller.UID {
		return
	}
	// With the origin of any rule that is there, this one replaces it.
	rule := newRule(loc, Read, r.rules[loc.Path].Origin, "it cannot be searched for what the host would run")
	rule.MayVanish = true
	r.rules.add(rule)
}
