package plan

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

func (r *resolver) denyCredentials() {
	stores := slices.Concat(defaults.CredentialStores, defaults.Systems[string(r.host.System)].CredentialStores)
	homes := r.homes
	if r.host.Caller.UID == 0 {
		others := r.homesOpenToRoot()
		r.denyOthersSettings(others)
		stores = append(stores, defaults.RootStores...)
		homes = slices.Concat(homes, others)
	}
	for _, store := range stores {
		found := r.host.AllPaths(store.Path, homes)
		if strings.Contains(store.Path, "*") {
			found, _ = filepath.Glob(store.Path) // The table's patterns are well-formed.
		}
		for _, path := range found {
			store.Path = path
			if r.isAbsentLogin(store) {
				continue
			}
			if rule, denied := r.denyStore(path, store.Reason); denied && rule.IsDir {
				// Dotfile managers link single files, such as ~/.ssh/id_rsa, to a directory of their own.
				for _, link := range linksIn(rule.Path) {
					r.denyStore(link, store.Reason)
				}
			}
		}
	}
}

// denyOthersSettings denies other users' settings. They are of no use to the command, so they are not redacted.
func (r *resolver) denyOthersSettings(homes []string) {
	others := slices.DeleteFunc(slices.Clone(homes), func(home string) bool { return slices.Contains(r.homes, home) })
	// The caller's variables say nothing about where another user's files are.
	var noVariables hostfs.Host
	for _, settings := range defaults.Settings {
		for _, path := range noVariables.AllPaths(settings.Path, others) {
			r.denyStore(path, settings.Reason+", another user's")
		}
	}
}

// denyStore denies path if it exists. denied is false if the path is absent, lies in a hidden
// directory, or is opened by a rule of the user's.
func (r *resolver) denyStore(path, reason string) (rule Rule, denied bool) {
	r.consult(path)
	if r.isMissing(path) {
		r.watchAbsent(path)
		return Rule{}, false
	}
	loc, err := hostfs.LocateExisting(path)
	if errors.Is(err, fs.ErrPermission) {
		r.denyClosedDir(path, reason)
	}
	if err != nil || !r.mayHide(loc.Path) {
		return Rule{}, false
	}
	r.guardLinks(loc)
	// In a closed directory a store still gets its rule, since a default may open what is around it.
	if outer := r.rules.at(loc.Path); outer.Access.hides() && !outer.Closes() && !r.rules.has(loc.Path) {
		return Rule{}, false
	}
	rule = newRule(loc, Deny, Default, reason)
	rule.MayVanish = true
	rule.Required = true
	r.rules.add(rule)
	return rule, r.rules[loc.Path].Access == Deny
}

// isAbsentLogin reports whether the host lacks a store or settings, and if so notes that it may create them.
func (r *resolver) isAbsentLogin(login defaults.Store) bool {
	if !r.isMissing(login.Path) {
		return false
	}
	r.consult(login.Path)
	r.watchAbsent(login.Path)
	r.absentLogins = append(r.absentLogins, login)
	return true
}

func (r *resolver) watchAbsent(path string) {
	if r.rules.at(path).Access == Write {
		r.plan.Watch.Absent = append(r.plan.Watch.Absent, path)
	}
}

// linksIn returns the paths of the symbolic links in dir, as far as it can be read.
func linksIn(dir string) []string {
	var links []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			links = append(links, filepath.Join(dir, entry.Name()))
		}
	}
	return links
}

// denyIfCreated keeps out a login that the host makes during the run, where that would be readable.
func (r *resolver) denyIfCreated(login defaults.Store) {
	if outer := r.rules.at(login.Path); outer.Access.hides() && !r.leadsThroughLink(login.Path) {
		return
	}
	loc, err := hostfs.Locate(login.Path)
	if err != nil || loc.Exists() {
		return
	}
	outer := r.rules.at(loc.Path)
	if isDefaultCache(outer) || outer.Access == Read && login.DenyIfCreated {
		rule := newRule(loc, Deny, Default, login.Reason+", should it appear")
		rule.Kind = KindAbsent
		rule.MayVanish = true
		r.rules.add(rule)
	}
}

// leadsThroughLink reports whether path lies beneath a link that the sandbox has too.
func (r *resolver) leadsThroughLink(path string) bool {
	return slices.ContainsFunc(r.neededLinks, func(link Link) bool { return paths.Within(path, link.Path) })
}

// denyClosedDir denies the directory that keeps a store from being reached, if it is writable.
// A command could close it in one run, and open it again in the next.
func (r *resolver) denyClosedDir(path, reason string) {
	for !paths.IsRoot(path) {
		path = filepath.Dir(path)
		loc, err := hostfs.LocateDir(path)
		if err != nil {
			continue
		}
		if r.rules.at(loc.Path).Access.Writable() && r.mayHide(loc.Path) {
			rule := newRule(loc, Deny, Default, "a closed folder that may hold "+reason)
			rule.Required = true
			r.rules.add(rule)
		}
		return
	}
}

// mayHide keeps a stray variable, such as GNUPGHOME=$HOME, from hiding everything.
func (r *resolver) mayHide(path string) bool {
	return isGrantable(path) && !r.holdsHome(path) && !paths.IsRoot(path) && r.rules[path].Access != Private
}

func (r *resolver) holdsHome(dir string) bool {
	return slices.ContainsFunc(r.homes, func(home string) bool { return paths.Within(home, dir) })
}
