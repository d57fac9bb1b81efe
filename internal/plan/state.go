package plan

import (
	"errors"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// moveStateDir is the remedy for a host without a state directory.
const moveStateDir = "point XDG_STATE_HOME at one that you can write"

// denyStateDir hides cordon's state from the command, and refuses the rules that conflict with that.
func (r *resolver) denyStateDir() error {
	dir := string(r.plan.State)
	if dir == "" {
		if slices.ContainsFunc(r.rules.sorted(), func(rule Rule) bool { return rule.Access == Cache }) {
			return errors.New("--cache: cordon has no folder to keep it in; " + moveStateDir)
		}
		return nil
	}
	for path, rule := range r.rules {
		if paths.Within(path, dir) && rule.Access != Deny && !r.options.KeepProtections {
			return errors.New(path + " is in cordon's state folder, which no sandbox may see; name another")
		}
	}
	if outer := r.rules.at(dir); !outer.Access.hides() || outer.Closes() {
		r.rules.add(Rule{Path: dir, Access: Deny, IsDir: true, Reason: "cordon's state"})
	}
	// The default location holds agents' logins even while a variable names another.
	for _, other := range r.host.AllPaths(defaults.StateDir, r.homes) {
		if other != dir {
			r.denyStore(other, "cordon's state")
		}
	}
	if loc, err := hostfs.Locate(r.host.Path(defaults.StateDir)); err == nil {
		r.guardLinks(loc)
	}
	return nil
}

// grantInState opens a directory inside the state directory. It need not exist yet.
func (r *resolver) grantInState(dir string, access Access, reason string) {
	r.rules.add(Rule{Path: dir, Access: access, IsDir: true, Kind: KindState, Reason: reason})
}
