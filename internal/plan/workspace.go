package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/policy"
)

// Workspace returns the real path of the workspace that p has on host.
func Workspace(p policy.Policy, host Host) (string, error) {
	r := &resolver{policy: p, host: host, rules: ruleSet{}}
	err := r.findWorkspace()
	return r.workspace.path, err
}

// RealPath resolves a path that may start with "~", or else at base. It need not exist.
func (h Host) RealPath(path, base string) (string, error) {
	path, err := h.expand(path, base)
	if err != nil {
		return "", err
	}
	loc, err := locate(path)
	return loc.path, err
}

func (r *resolver) isReadOnly() bool {
	return r.policy.Preset == policy.PresetReadOnly || r.options.ReadOnly
}

func (r *resolver) findWorkspace() (err error) {
	if r.dir, err = locateDir(r.host.Dir); err != nil {
		return fmt.Errorf("working folder %s: %w; start in, or pass to -C, a folder that exists", r.host.Dir, err)
	}
	if r.host.Dir != r.host.CallerDir {
		if err := r.host.CheckLinks(r.host.Dir); err != nil {
			return fmt.Errorf("-C: %w", err)
		}
	}
	for _, home := range []string{r.host.Home, r.host.AccountHome} {
		if loc, err := locateDir(home); err == nil && !slices.Contains(r.homes, loc.path) {
			r.homes = append(r.homes, loc.path)
			r.links = append(r.links, loc.links...)
		}
	}
	origin := Default
	if named := r.policy.Files.Workspace; named != "" {
		origin = User
		r.workspace, err = r.namedWorkspace(named)
	} else {
		r.workspace, err = r.defaultWorkspace()
	}
	if err != nil {
		return err
	}
	if err := checkGrantable(r.workspace.path); err != nil && !r.isPlain() {
		return fmt.Errorf("workspace %s: %w; name another with -w", r.workspace.path, err)
	}
	switch {
	case r.isPlain() && (origin == Default || r.options.ReadOnly):
	case r.isReadOnly():
		rule := r.workspace.rule(Read, Default, "the workspace, under the read-only preset")
		rule.Vital, r.links = true, append(r.links, r.workspace.links...)
		r.rules.add(rule)
	default:
		r.grant(r.workspace, Write, origin, "the workspace")
	}
	for _, path := range append([]string{r.dir.path, r.workspace.path}, r.host.Volumes...) {
		if root := filepath.VolumeName(path) + string(filepath.Separator); !r.rules.has(root) {
			r.rules.add(Rule{Path: root, Access: Read, IsDir: true, Reason: "the host's files"})
		}
	}
	return nil
}

func (r *resolver) namedWorkspace(named string) (location, error) {
	path, err := r.host.expand(named, r.dir.path)
	if err != nil {
		return location{}, fmt.Errorf("workspace: %w", err)
	}
	loc, err := locateDir(path)
	if err != nil {
		return location{}, fmt.Errorf("workspace %s: %w; -w takes a folder that exists", path, err)
	}
	if err := r.host.CheckLinks(path, r.dir.path); err != nil {
		return location{}, fmt.Errorf("-w: %w", err)
	}
	return loc, nil
}

func (r *resolver) defaultWorkspace() (location, error) {
	if top, found := checkoutAround(r.dir.path); found && !r.host.tooWide(top.path) {
		// Another user's .git, say in /tmp, must not widen the workspace.
		if !top.empty && (top.owner == r.host.Caller.UID || top.owner == ownerOf(r.dir.info).UID) {
			return locateDir(top.path)
		}
	}
	if r.host.tooWide(r.dir.path) && !r.isReadOnly() && !r.isPlain() {
		return location{}, fmt.Errorf("%s is too much to make writable unasked; start in a project's folder, or name the workspace with -w", r.dir.path)
	}
	return location{path: r.dir.path, info: r.dir.info}, nil
}

// tooWide reports whether dir may be a workspace only by name. A project may
// hold a HOME of its own, but not the account's.
func (h Host) tooWide(dir string) bool {
	home, homeErr := locateDir(h.Home)
	account, accountErr := locateDir(h.AccountHome)
	return paths.IsRoot(dir) || homeErr == nil && home.path == dir || accountErr == nil && paths.Within(account.path, dir)
}

type checkout struct {
	path string
	// owner owns its .git.
	owner uint32
	// empty marks a .git directory that is no repository.
	empty bool
}

// checkoutAround finds the nearest .git above dir. It stops at a broken one too,
// or a command could widen the workspace by breaking it.
func checkoutAround(dir string) (checkout, bool) {
	for ; !paths.IsRoot(dir); dir = filepath.Dir(dir) {
		info, err := os.Lstat(filepath.Join(dir, ".git"))
		if err == nil {
			_, err = os.Lstat(filepath.Join(dir, ".git", "HEAD"))
			return checkout{path: dir, owner: ownerOf(info).UID, empty: info.IsDir() && err != nil}, true
		}
	}
	return checkout{}, false
}
