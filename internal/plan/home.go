package plan

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// maxClosedEntries bounds the user's own files in a home directory that get a rule. A write to one of
// the rest is held for review, like a write to a new name.
const maxClosedEntries = 200

// closeHomes hides the home directories, and the other places that hold people's files.
func (r *resolver) closeHomes() {
	r.homeEntries = map[string]map[string]fs.DirEntry{}
	for _, home := range r.homes {
		r.closeHome(home)
	}
	for _, dir := range defaults.ClosedDirs {
		for _, path := range r.existingPaths(r.host, dir.Path) {
			r.closeDir(path, dir.Reason)
		}
	}
	for _, listed := range defaults.AgentDirs {
		for _, path := range r.existingPaths(r.host, listed) {
			r.closeAgentDir(path)
		}
	}
	for _, home := range r.host.OtherHomes {
		r.closeDir(home, "another user's home")
	}
	for _, dir := range defaults.BaseDirs {
		// Root's variables may name a directory of the system.
		loc, err := hostfs.LocateDir(r.host.Path(dir))
		if err == nil && r.host.Caller.UID != 0 && hostfs.OwnerOf(loc.Info).UID == r.host.Caller.UID {
			r.closeDir(loc.Path, "tools' logins and data")
		}
	}
}

func (r *resolver) closeHome(home string) {
	loc, err := hostfs.LocateDir(home)
	if err != nil || paths.IsRoot(home) || !isGrantable(home) {
		return
	}
	// The home of a system account may be a directory of root's, such as /bin.
	if hostfs.OwnerOf(loc.Info).UID == 0 && r.host.Caller.UID != 0 && home == r.realAccountHome() {
		return
	}
	if r.isStrict() {
		rule := newRule(loc, Deny, Default, "strict: the rest of the home folder")
		rule.Required = true
		r.rules.add(rule)
		return
	}
	current := r.rules.at(home)
	if current.Origin == User || current.Access == Write || current.Access == Private && current.Path == home {
		return
	}
	rule := newRule(loc, OwnHome, Default, "the home folder")
	// Windows finds a user's directories by other means than a variable.
	if r.plan.State == "" || r.host.System == hostfs.Windows {
		rule.Access = Deny
		rule.Kind = KindClosed
	} else if named, err := hostfs.Locate(r.host.Home); err == nil && named.Path == home {
		r.plan.Home = home
	}
	// This replaces the rule of a read-only workspace, which the home directory is only because a run started there.
	r.rules[home] = rule
	if entries := entriesByName(home); entries != nil {
		r.homeEntries[home] = entries
	}
}

func (r *resolver) realAccountHome() string {
	loc, _ := hostfs.Locate(r.host.AccountHome) // With an error, the path is empty and matches none.
	return loc.Path
}

// closeDir closes a directory that would otherwise be readable only as a part of the host's files.
func (r *resolver) closeDir(path, reason string) {
	loc, err := hostfs.LocateDir(path)
	if err != nil || paths.IsRoot(loc.Path) || !isGrantable(loc.Path) {
		return
	}
	if outer := r.rules.at(loc.Path); paths.IsRoot(outer.Path) && outer.Origin == Default {
		r.rules.add(closedRule(loc.Path, true, reason))
	}
}

// closeAgentDir keeps a command from taking the sandbox's own directory for that of the host's agent.
func (r *resolver) closeAgentDir(path string) {
	loc, err := hostfs.LocateDir(path)
	if err != nil || r.holdsHome(loc.Path) || !isGrantable(loc.Path) {
		return
	}
	if outer := r.rules.at(loc.Path); outer.Access == OwnHome || paths.IsRoot(outer.Path) && outer.Origin == Default {
		r.rules.add(closedRule(loc.Path, true, "an agent's logins and history"))
	}
}

func closedRule(path string, isDir bool, reason string) Rule {
	return Rule{Path: path, Access: Deny, Kind: KindClosed, IsDir: isDir, MayVanish: true, Reason: reason}
}

// existingPaths returns the paths that exist of those that a path in a table may mean.
func (r *resolver) existingPaths(host hostfs.Host, listed string) (found []string) {
	dir, pattern := listed, ""
	if wildcard := strings.IndexAny(listed, "*["); wildcard >= 0 {
		slash := strings.LastIndexByte(listed[:wildcard], '/')
		dir, pattern = listed[:slash], listed[slash+1:]
	}
	for _, path := range host.AllPaths(dir, r.homes) {
		switch {
		case r.isMissing(path):
		case pattern == "":
			found = append(found, path)
		default:
			matches, _ := fs.Glob(os.DirFS(path), pattern) // The tables' patterns are well-formed.
			for _, match := range matches {
				found = append(found, filepath.Join(path, match))
			}
		}
	}
	return found
}

// isMissing is hostfs.IsMissing. Most paths in the tables start with a name that the home directory lacks,
// and need no system call.
func (r *resolver) isMissing(path string) bool {
	for home, entries := range r.homeEntries {
		if paths.Within(path, home) && path != home {
			name, _, _ := strings.Cut(path[len(home)+1:], string(filepath.Separator))
			// Other systems ignore the case of a name.
			if entries[name] == nil && !r.host.System.LacksNamespaces() {
				return true
			}
		}
	}
	return hostfs.IsMissing(path)
}

// show opens an existing path for reading if it is closed. It returns where the path leads, and whether
// that is open by this call.
func (r *resolver) show(path, reason string) (loc hostfs.Location, opened bool) {
	loc, err := hostfs.LocateExisting(path)
	if err != nil {
		return loc, false
	}
	if !r.rules.at(loc.Path).Closes() {
		r.needLinks(loc)
		return loc, false
	}
	isPlainFile := loc.IsDir() || loc.Info.Mode().IsRegular()
	if !isPlainFile || r.isShared(loc.Path) || !r.trusts(loc) {
		return loc, false
	}
	rule := newRule(loc, Read, Default, reason)
	rule.MayVanish = true
	r.grant(loc, rule)
	return loc, true
}

// isShared reports whether dir holds the files of many tools or people, so that no default may open it.
func (r *resolver) isShared(dir string) bool {
	if r.rules.has(dir) || r.holdsHome(dir) {
		return true
	}
	// It may be another user's home, or a whole disk.
	if slices.ContainsFunc(defaults.ClosedDirs, func(e defaults.Entry) bool { return e.Path == paths.Parent(dir) }) {
		return !slices.Contains(r.homes, paths.Parent(dir))
	}
	return slices.ContainsFunc(r.baseDirs(), func(base string) bool { return paths.Within(base, dir) })
}

// baseDirs returns the real paths of defaults.BaseDirs.
func (r *resolver) baseDirs() []string {
	if r.realBaseDirs != nil {
		return r.realBaseDirs
	}
	r.realBaseDirs = []string{}
	for _, listed := range defaults.BaseDirs {
		for _, path := range r.host.AllPaths(listed, r.homes) {
			if loc, err := hostfs.Locate(path); err == nil {
				r.realBaseDirs = append(r.realBaseDirs, loc.Path)
			}
		}
	}
	return r.realBaseDirs
}

// sealHomes comes once all is shown that will be. It denies what the host may create in those places,
// and the user's own files in each home directory, so that a write to one is refused.
func (r *resolver) sealHomes() error {
	for _, login := range r.absentLogins {
		r.denyIfCreated(login)
	}
	for home, entries := range r.homeEntries {
		if r.rules[home].Access == OwnHome {
			r.closeEntries(home, entries)
		}
		// A key that a command would make there is meant for the user.
		if home == r.plan.Home && entries[".ssh"] == nil {
			r.rules.add(closedRule(filepath.Join(home, ".ssh"), true, "SSH keys"))
		}
	}
	// The sandbox's own home has this directory too, and programs keep single files of settings in it.
	config := r.host.Path("$XDG_CONFIG_HOME")
	if loc, err := hostfs.LocateDir(config); err == nil && loc.Path == config && r.rules.at(config).Access == OwnHome {
		files := entriesByName(config)
		maps.DeleteFunc(files, func(_ string, file fs.DirEntry) bool { return !file.Type().IsRegular() })
		r.closeEntries(config, files)
	}
	return nil
}

// entriesByName returns nil for a directory that cannot be listed.
func entriesByName(dir string) map[string]fs.DirEntry {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	byName := map[string]fs.DirEntry{}
	for _, entry := range entries {
		byName[entry.Name()] = entry
	}
	return byName
}

func (r *resolver) closeEntries(dir string, entries map[string]fs.DirEntry) {
	count := 0
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		path := filepath.Join(dir, name)
		isDir := entries[name].IsDir()
		if entries[name].Type() == fs.ModeSymlink {
			loc, _ := hostfs.Locate(path) // A link that leads nowhere counts as a file.
			isDir = loc.IsDir()
			if isDir && name[0] != '.' {
				r.needLinks(loc)
			}
			isKept := func(link Link) bool { return link.Path == path && r.keepsLink(link) }
			if slices.ContainsFunc(r.neededLinks, isKept) {
				continue
			}
		}
		if r.rules.has(path) || IsToolsOwn(name, isDir) {
			continue
		}
		count++
		if count <= maxClosedEntries || paths.Within(r.workspace.Path, path) {
			r.rules.add(closedRule(path, isDir, "one of your own files"))
		}
	}
}

// LeadsFurther reports whether the sandbox has something beneath a closed directory.
func (p *Plan) LeadsFurther(dir string) bool {
	return p.Rules.anyBeneath(dir) ||
		slices.ContainsFunc(p.Links, func(link Link) bool { return paths.Within(link.Path, dir) })
}

// siblings returns the Siblings of a Plan that has its rules and links.
func (p *Plan) siblings() (found []string) {
	for dir := paths.Parent(p.Workspace); p.Rules.At(dir).Kind == KindClosed; dir = paths.Parent(dir) {
		entries, _ := os.ReadDir(dir) // What cannot be listed is merely missing inside.
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			// Tools look for hidden names, and for node_modules, in each directory above a project.
			isProject := entry.IsDir() && entry.Name()[0] != '.' && entry.Name() != "node_modules"
			if isProject && len(found) < maxClosedEntries && !p.Rules.has(path) && !p.LeadsFurther(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

// IsToolsOwn reports whether a sandbox keeps its own of a name at the top of a home directory.
func IsToolsOwn(name string, isDir bool) bool {
	return isDir && name[0] == '.' || !isDir && matchesAny(defaults.ToolFiles, name)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // The tables' patterns are well-formed.
		return matched
	})
}
