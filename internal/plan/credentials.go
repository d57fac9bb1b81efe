package plan

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

func (r *resolver) denyCredentials() error {
	stores, others := credentialStores, []string(nil)
	if more := systemStores[r.host.System]; more != nil {
		stores = slices.Concat(stores, more)
	}
	if r.host.Caller.UID == 0 {
		stores, others = slices.Concat(stores, rootStores), r.homesOpenToRoot()
	}
	homes := slices.Concat(r.homes, others)
	// Other users' settings are of no use to the command.
	others = slices.DeleteFunc(others, func(home string) bool { return slices.Contains(r.homes, home) })
	for _, settings := range mixedSettings {
		for _, path := range (Host{}).everywhere(settings.path, others) {
			r.denyStore(path, settings.reason+", another user's", false)
		}
	}
	for _, store := range stores {
		found := r.host.everywhere(store.path, homes)
		if strings.Contains(store.path, "*") {
			found, _ = filepath.Glob(store.path) // the list's patterns are well-formed
		}
		for _, path := range found {
			r.denyStore(path, store.reason, true)
		}
		if slices.Contains(loginStores, store.path) {
			r.denyIfItAppears(r.host.place(store.path), store.reason)
		}
	}
	return nil
}

func (r *resolver) denyStore(path, reason string, followInside bool) {
	r.consult(path)
	// Most do not exist, and one call settles that.
	if isMissing(path) {
		if r.rules.at(path).Access == Write {
			r.plan.Watch.Absent = append(r.plan.Watch.Absent, path)
		}
		return
	}
	loc, err := locateExisting(path)
	if errors.Is(err, fs.ErrPermission) {
		r.denyClosedFolder(path, reason)
	}
	if err != nil || !r.mayHide(loc.path) {
		return
	}
	r.guardLinks = append(r.guardLinks, loc.links...)
	if access := r.rules.at(loc.path).Access; access.hides() && !r.rules.has(loc.path) {
		return
	}
	rule := loc.rule(Deny, Default, reason)
	rule.Fleeting, rule.Vital = true, true
	if r.rules.add(rule); r.rules[loc.path].Access != Deny || !followInside || !rule.IsDir {
		return
	}
	// Dotfile managers link single files, such as ~/.ssh/id_rsa, to their own directory.
	entries, _ := os.ReadDir(loc.path)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			r.denyStore(filepath.Join(loc.path, entry.Name()), reason, false)
		}
	}
}

func (r *resolver) denyIfItAppears(path, reason string) {
	if loc, err := locate(path); err == nil && loc.info == nil && r.rules.at(loc.path).Access == Read {
		r.rules.add(Rule{Path: loc.path, Access: Deny, Absent: true, Fleeting: true, Reason: reason + ", should it appear"})
	}
}

// denyClosedFolder covers a store behind a directory that a command closed in one
// run, and could open again in the next.
func (r *resolver) denyClosedFolder(path, reason string) {
	for !paths.IsRoot(path) {
		path = filepath.Dir(path)
		if loc, err := locateDir(path); err == nil {
			if r.rules.at(loc.path).Access.Writable() && r.mayHide(loc.path) {
				rule := loc.rule(Deny, Default, "a closed folder that may hold "+reason)
				rule.Vital = true
				r.rules.add(rule)
			}
			return
		}
	}
}

// mayHide keeps a stray variable, such as GNUPGHOME=$HOME, from hiding everything.
func (r *resolver) mayHide(path string) bool {
	return checkGrantable(path) == nil && !r.holdsHome(path) && !paths.IsRoot(path) && r.rules[path].Access != Private
}

func (r *resolver) holdsHome(path string) bool {
	return slices.ContainsFunc(r.homes, func(home string) bool { return paths.Within(home, path) })
}

func (r *resolver) redactSettings() error {
	for _, settings := range mixedSettings {
		for _, path := range r.host.everywhere(settings.path, r.homes) {
			r.redact(path, settings.reason)
		}
	}
	for _, path := range r.globalGitConfig().Files {
		r.redact(path, "git's settings")
	}
	return nil
}

func (r *resolver) redact(path, reason string) {
	r.consult(path)
	if isMissing(path) {
		return
	}
	text, err := textfile.ReadUntrusted(path)
	if err != nil {
		return
	}
	shown := credential.Redact(text)
	if shown == text {
		return
	}
	loc, err := locateExisting(path)
	outer := r.rules.at(loc.path).Access
	if err != nil || outer.hides() {
		return
	}
	rule := loc.rule(Read, Default, reason+", shown without their secrets")
	rule.Text, rule.Fleeting, rule.Vital = &shown, true, true
	if outer == Cow {
		rule.Access = Cow
	}
	if r.rules[loc.path].Origin == Default {
		r.rules[loc.path], r.redacted = rule, true
	}
	r.guardLinks = append(r.guardLinks, loc.links...)
}
