package plan

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
)

// Workspace returns the real path of the workspace that p has on host.
func Workspace(p policy.Policy, host hostfs.Host, options Options) (string, error) {
	_, workspace, err := findWorkspace(p, host, options.ReadOnly)
	return workspace.Path, err
}

// findWorkspace locates the working directory and the workspace. readOnly is Options.ReadOnly.
func findWorkspace(p policy.Policy, host hostfs.Host, readOnly bool) (dir, workspace hostfs.Location, err error) {
	dir, err = workingDir(host)
	if err != nil {
		return dir, workspace, err
	}
	isPlain := p.Preset == policy.PresetPlain
	if p.Files.Workspace != "" {
		workspace, err = namedWorkspace(host, dir, p.Files.Workspace)
	} else {
		workspace, err = defaultWorkspace(host, dir, !isPlain && !readOnly && p.Preset != policy.PresetReadOnly)
	}
	if err != nil {
		return dir, workspace, err
	}
	if err := checkGrantable(workspace.Path); err != nil && !isPlain {
		return dir, workspace, fmt.Errorf("workspace %s: %w; name another with -w", workspace.Path, err)
	}
	return dir, workspace, nil
}

func workingDir(host hostfs.Host) (hostfs.Location, error) {
	dir, err := hostfs.LocateDir(host.Dir)
	if err != nil {
		return dir, fmt.Errorf("working folder %s: %w; start in, or pass to -C, a folder that exists", host.Dir, err)
	}
	if host.Dir != host.CallerDir {
		if err := host.CheckLinks(host.Dir); err != nil {
			return dir, fmt.Errorf("-C: %w", err)
		}
	}
	return dir, nil
}

func namedWorkspace(host hostfs.Host, dir hostfs.Location, written string) (hostfs.Location, error) {
	path, err := host.Expand(written, dir.Path)
	if err != nil {
		return hostfs.Location{}, fmt.Errorf("workspace: %w", err)
	}
	loc, err := hostfs.LocateDir(path)
	if err != nil {
		return hostfs.Location{}, fmt.Errorf("workspace %s: %w; -w takes a folder that exists", path, err)
	}
	if err := host.CheckLinks(path, dir.Path); err != nil {
		return hostfs.Location{}, fmt.Errorf("-w: %w", err)
	}
	return loc, nil
}

// defaultWorkspace is the top of dir's checkout, or else dir.
func defaultWorkspace(host hostfs.Host, dir hostfs.Location, writable bool) (hostfs.Location, error) {
	checkout, found := hostfs.EnclosingCheckout(dir.Path)
	// Another user's .git, say in /tmp, must not widen the workspace.
	isOwn := checkout.UID == host.Caller.UID || checkout.UID == hostfs.OwnerOf(dir.Info).UID
	if found && isOwn && !checkout.Broken && !host.IsTooWide(checkout.Top) {
		return hostfs.LocateDir(checkout.Top)
	}
	if writable && host.IsTooWide(dir.Path) {
		return hostfs.Location{}, fmt.Errorf("%s is too much to make writable unasked; "+
			"start in a project's folder, or name the workspace with -w", dir.Path)
	}
	return hostfs.Location{Path: dir.Path, Info: dir.Info}, nil
}

// addWorkspace finds the directories that the other steps start from, and adds the first rules.
func (r *resolver) addWorkspace() (err error) {
	r.dir, r.workspace, err = findWorkspace(r.policy, r.host, r.options.ReadOnly)
	if err != nil {
		return err
	}
	for _, home := range []string{r.host.Home, r.host.AccountHome} {
		if loc, err := hostfs.LocateDir(home); err == nil && !slices.Contains(r.homes, loc.Path) {
			r.homes = append(r.homes, loc.Path)
			r.needLinks(loc)
		}
	}
	origin := Default
	if r.policy.Files.Workspace != "" {
		origin = User
	}
	switch {
	case r.isPlain() && (origin == Default || r.options.ReadOnly):
		// The plain preset grants only what the user names.
	case r.isReadOnly():
		rule := newRule(r.workspace, Read, Default, "the workspace, under the read-only preset")
		rule.Required = true
		r.grant(r.workspace, rule)
	default:
		r.grant(r.workspace, newRule(r.workspace, Write, origin, "the workspace"))
	}
	r.searchProjectFiles()
	for _, path := range append([]string{r.dir.Path, r.workspace.Path}, r.host.Volumes...) {
		if root := filepath.VolumeName(path) + string(filepath.Separator); !r.rules.has(root) {
			r.rules.add(Rule{Path: root, Access: Read, IsDir: true, Reason: "the host's files"})
		}
	}
	return nil
}
