package login

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/agent/folder"
	"github.com/cordon-sandbox/cordon/internal/agent/settings"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

// This file keeps the agent's own file about a login in step with the Store.

// readFile returns nil for a file that is there, and is no JSON object.
func (a *Account) readFile(dir string) *settings.Table {
	text, _ := folder.Read(dir, a.File) // One that is missing is empty.
	file, _ := settings.Parse(".json", text)
	return file
}

func (a *Account) membersOf(file *settings.Table) string {
	return file.Members(a.Members).Format(".json")
}

// collect takes the Members of a shared login from the folder in which it was made, once.
// It reports whether l has them.
func (a *Account) collect(l *login) bool {
	if l.Members != "" {
		return true
	}
	if file := a.readFile(l.Folder); file != nil && l.isIn(a.membersOf(file)) {
		hasOtherKeys := false
		file.Members(a.Members).Rewrite(func(leaf settings.Leaf) string {
			hasOtherKeys = hasOtherKeys || isToken(leaf) && !l.isIn(leaf.Value)
			return leaf.Value
		})
		if !hasOtherKeys {
			l.Members = a.membersOf(file)
		}
	}
	return l.Members != ""
}

func isToken(leaf settings.Leaf) bool {
	isNamed := slices.Contains([]string{"access", "refresh", "key"}, leaf.Key())
	return len(leaf.Value) >= shortestEcho && isNamed ||
		credential.ReplaceInSetting(leaf.Place, leaf.Value, func(string) string { return "" }) != leaf.Value
}

// tokenName names a token in the agent's file as an endpoint would, so that a refresh replaces it.
func tokenName(leaf settings.Leaf) string {
	switch name := strings.TrimSuffix(leaf.VariableName(), "_TOKEN"); name {
	case "ACCESS", "REFRESH", "ID":
		return strings.ToLower(name) + "_token"
	default:
		return strings.Join(leaf.Path, ".")
	}
}

// adopt moves the real tokens in a file to the login that into returns, and reports whether there were any.
func (a *Account) adopt(file *settings.Table, known secret.Set, into func() *login) bool {
	var l *login
	members := file.Members(a.Members)
	members.Rewrite(func(leaf settings.Leaf) string {
		isKnown := slices.ContainsFunc(known, func(s secret.Secret) bool { return s.StandIn == leaf.Value })
		if !isToken(leaf) || isKnown || credential.IsStandIn(leaf.Value) {
			return leaf.Value
		}
		if l == nil {
			l = into()
		}
		l.Tokens[tokenName(leaf)] = leaf.Value
		return l.standIn(tokenName(leaf))
	})
	file.Override(members)
	return l != nil
}

// followUsersKey shares the API key that the user's own agent has stored, unless a sandbox has logged in.
func (a *Account) followUsersKey(r *record) {
	l := r.shared()
	if a.UsersFile == nil || l != nil && !l.IsUsers {
		return
	}
	fresh := &login{ID: newID(), IsShared: true, IsUsers: true, Tokens: map[string]string{}}
	file, err := settings.Parse(".json", a.UsersFile())
	hasKey := err == nil && a.adopt(file, nil, func() *login { return fresh }) && fresh.Tokens[refreshToken] == ""
	if l != nil && hasKey && maps.Equal(l.Tokens, fresh.Tokens) {
		return
	}
	r.Logins = slices.DeleteFunc(r.Logins, func(other *login) bool { return other == l })
	if hasKey {
		fresh.Members = a.membersOf(file)
		r.Logins = append(r.Logins, fresh)
	}
}

// Import takes over the login in a folder that all workspaces have shared, and leaves stand-ins there.
func (a *Account) Import(dir string) error {
	file := a.readFile(dir)
	if file == nil || file.IsEmpty() {
		return nil
	}
	isChanged := false
	err := a.Store.update(func(r *record) error {
		// A login that is already shared is newer, or is this one after an import that was cut short.
		l := &login{Tokens: map[string]string{}}
		isChanged = a.adopt(file, nil, func() *login {
			if r.shared() == nil {
				l = r.add(dir, true)
			}
			return l
		})
		l.Members = a.membersOf(file)
		return nil
	})
	if err != nil || !isChanged {
		return err
	}
	return folder.Write(dir, a.File, file.Format(".json"))
}

// Sync takes real tokens out of the agent's file, for this workspace alone. It gives the file the shared login
// unless it has one that works. known are the sandbox's other secrets.
func (a *Account) Sync(known secret.Set) error {
	var file *settings.Table
	isChanged := false
	err := a.Store.update(func(r *record) error {
		a.followUsersKey(r)
		shared := r.shared()
		hasShared := shared != nil && a.collect(shared)
		file = a.readFile(a.Folder)
		if file == nil && !hasShared {
			return nil
		}
		file = cmp.Or(file, &settings.Table{})
		isChanged = a.adopt(file, known, func() *login {
			if own := r.first(func(l *login) bool { return !l.IsShared && l.isIn(a.membersOf(file)) }); own != nil &&
				own.Folder == a.Folder {
				return own
			}
			return r.add(a.Folder, false)
		})
		members := a.membersOf(file)
		isStale := strings.Contains(members, markStart)
		if l, _ := r.find(members, a.Folder); l != nil || !isStale && (!hasShared || a.hasKey(file)) {
			return nil
		}
		isChanged = true
		for _, member := range a.Members {
			file.Delete(member)
		}
		if hasShared {
			sharedMembers, err := settings.Parse(".json", shared.Members)
			if err != nil {
				return err
			}
			file.Override(sharedMembers)
		}
		return nil
	})
	switch {
	case err != nil || !isChanged:
		return err
	case file.IsEmpty():
		return folder.Remove(a.Folder, a.File)
	default:
		return folder.Write(a.Folder, a.File, file.Format(".json"))
	}
}

// hasKey reports whether the agent has stored the stand-in of an API key, in the place of a login.
func (a *Account) hasKey(file *settings.Table) (found bool) {
	file.Members(a.Members).Rewrite(func(leaf settings.Leaf) string {
		found = found || isToken(leaf)
		return leaf.Value
	})
	return found
}
