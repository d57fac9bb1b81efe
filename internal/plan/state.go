package plan

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

func (r *resolver) denyStateFolder() error {
	if r.plan.State == "" {
		if slices.ContainsFunc(r.rules.sorted(), func(rule Rule) bool { return rule.Access == Cache }) {
			return errors.New("--cache: cordon has no folder to keep it in; point XDG_STATE_HOME at one that you can write")
		}
		return nil
	}
	folder := string(r.plan.State)
	for path, rule := range r.rules {
		if paths.Within(path, folder) && rule.Access != Deny {
			return errors.New(path + " is in cordon's state folder, which no sandbox may see; name another")
		}
	}
	if !r.rules.at(folder).Access.hides() {
		r.rules.add(Rule{Path: folder, Access: Deny, IsDir: true, Reason: "cordon's state"})
	}
	// The usual one holds agents' logins, also while a variable names another.
	for _, other := range r.host.everywhere("$XDG_STATE_HOME/cordon", r.homes) {
		if other != folder {
			r.denyStore(other, "cordon's state", false)
		}
	}
	if loc, err := locate(r.host.place("$XDG_STATE_HOME/cordon")); err == nil {
		r.guardLinks = append(r.guardLinks, loc.links...)
	}
	return nil
}

// StateDir returns the real path of the directory in which cordon keeps caches,
// or "" if there is none that the caller could make. Under sudo, HOME may still
// be another user's, where root's files would be in the way.
func (h Host) StateDir() state.Dir {
	for _, path := range h.everywhere("$XDG_STATE_HOME/cordon", []string{h.Home, cmp.Or(h.AccountHome, h.Home)}) {
		loc, err := locate(path)
		if err != nil {
			continue
		}
		for dir := loc.path; ; dir = filepath.Dir(dir) {
			if info, err := os.Stat(dir); err == nil || paths.IsRoot(dir) {
				if err == nil && info.IsDir() && canWrite(dir) && (ownerOf(info).UID == h.Caller.UID || info.Mode()&0o002 != 0 && dir != loc.path) {
					return state.Dir(loc.path)
				}
				break
			}
		}
	}
	return ""
}
