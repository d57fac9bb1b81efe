package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// addGuards makes read-only, in the writable directories, what the host would run.
func (r *resolver) addGuards() error {
	for _, rule := range r.rules.sorted() {
		if rule.Access == Write && rule.IsDir && !rule.Kept {
			r.plan.Watch.Roots = append(r.plan.Watch.Roots, rule.Path)
		}
	}
	if len(r.plan.Watch.Roots) == 0 {
		return nil
	}
	r.guardOwnFiles()
	r.plan.Watch.Untracked, r.plan.Watch.StillGuarded = map[string][]string{}, map[string]bool{}
	for _, written := range r.policy.Files.Unguard {
		loc, err := r.locateWritten(written)
		if link, planted := r.suspectLink(loc); planted {
			err = plantedError(link, loc.path)
		}
		if err != nil {
			return fmt.Errorf("--unguard %s: %w", written, err)
		}
		r.plan.Watch.Unguarded = append(r.plan.Watch.Unguarded, loc.path)
	}
	for _, entry := range homeGuards {
		for _, path := range r.host.everywhere(entry.path, r.homes) {
			if r.rules.at(path).Access == Write {
				r.guard(path, entry.reason)
			}
		}
	}
	dirs := slices.Concat(r.plan.Watch.Roots, r.guardRepositories())
	working := []string{r.dir.path}
	if r.options.Named {
		working = append(working, r.options.CommandDirs...)
	}
	for _, dir := range working {
		for ; paths.Within(dir, r.workspace.path) && !paths.IsRoot(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		r.guardSettings(dir)
	}
	return nil
}

// guardOwnFiles keeps a run from changing the walls of the next.
func (r *resolver) guardOwnFiles() {
	r.guard(r.host.Executable, "cordon's binary")
	for _, file := range r.options.PolicyFiles {
		r.guard(file, "the policy in use")
	}
	if file := r.host.UserPolicyFile(); file != "" {
		r.guardOrSetAside(filepath.Dir(file), "the policy in use")
		r.guardOrSetAside(file, "the policy in use")
	}
}

// guard makes path read-only if it is writable, or watches for it if it is absent.
func (r *resolver) guard(path, reason string) {
	if absent, writable := r.guardExisting(path, reason); writable && absent != "" {
		r.plan.Watch.Absent = append(r.plan.Watch.Absent, absent)
	}
}

func (r *resolver) guardOrSetAside(path, reason string) {
	if absent, writable := r.guardExisting(path, reason); writable && absent != "" {
		r.plan.Watch.SetAside = append(r.plan.Watch.SetAside, absent)
	}
}

// guardExisting returns the real path if nothing is there.
func (r *resolver) guardExisting(path, reason string) (absent string, writable bool) {
	loc, err := locate(path)
	if errors.Is(err, fs.ErrPermission) {
		r.guardClosedFolder(filepath.Dir(path))
	}
	if err != nil || !r.plan.Watch.Guards(loc.path) {
		return "", false
	}
	r.guardLinks = append(r.guardLinks, loc.links...)
	// A path with a rule of its own is one that the user freed, or a whole root.
	if r.rules.at(loc.path).Access != Write || r.rules.has(loc.path) {
		return "", false
	}
	if loc.info == nil {
		return loc.path, true
	}
	rule := loc.rule(Read, Default, reason)
	rule.Fleeting = true
	r.rules.add(rule)
	if rule.IsDir {
		r.guardLinkTargets(loc.path, reason)
	}
	return "", true
}

// guardLinkTargets follows the links in a guarded directory, such as a hook that
// is a link to a script in the work tree.
func (r *resolver) guardLinkTargets(dir, reason string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			r.guard(filepath.Join(dir, entry.Name()), reason)
		}
	}
}

// guardClosedFolder makes a directory that cannot be searched read-only. Else one
// run could close it to hide its guards, and the next open it again.
func (r *resolver) guardClosedFolder(dir string) {
	loc, err := locateDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		r.guardClosedFolder(filepath.Dir(dir))
	}
	if err != nil || r.rules.at(loc.path).Access != Write || ownerOf(loc.info).UID != r.host.Caller.UID {
		return
	}
	rule := loc.rule(Read, r.rules[loc.path].Origin, "it cannot be searched for what the host would run")
	rule.Fleeting = true
	r.rules.add(rule)
}

// RunsOnHost reports whether a real path is, or lies in, something that the host executes or
// obeys, wherever the workspace is. A rule that names it would lift its guard.
func (h Host) RunsOnHost(path string, policyFiles []string) bool {
	listed := slices.Concat(globalGitConfigs, agentFolders, policyFiles, []string{h.Executable, "$XDG_CONFIG_HOME/cordon"})
	for _, entry := range homeGuards {
		listed = append(listed, entry.path)
	}
	for _, entry := range listed {
		for _, place := range h.everywhere(entry, []string{h.Home, cmp.Or(h.AccountHome, h.Home)}) {
			loc, err := locate(place)
			isProject := slices.Contains(agentFolders, entry) && paths.Within(path, filepath.Join(loc.path, "worktrees"))
			if err == nil && paths.Within(path, loc.path) && !isProject {
				return true
			}
		}
	}
	return false
}
