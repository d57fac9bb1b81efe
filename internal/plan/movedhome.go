package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// A backend without mounts cannot put the sandbox's own home in the place of the user's. It moves HOME
// instead, to a directory with a copy of each file that shows a Text, and a link to all else that has a rule.

// A HomeEntry is something in a moved home.
type HomeEntry struct {
	// Path is that of the original, in the Plan's Home.
	Path string
	// Text is the content of a copy. An entry that is no copy links to Path.
	Text   string
	IsCopy bool
}

// HomeEntries lists what a moved home has, each directory before what it holds.
func (p *Plan) HomeEntries() (entries []HomeEntry) {
	add := func(path string, rule Rule) {
		if holdsEntry(path, p.Home, p.Rules.At) {
			isCopy := rule.HasText() && !p.Rules.InWritable(rule.Path)
			entries = append(entries, HomeEntry{Path: path, Text: rule.Text, IsCopy: isCopy})
		}
	}
	for _, rule := range p.Rules {
		// A tool cannot use a cache that it cannot write, so it gets an empty one.
		if !isDefaultCache(rule) && (rule.Kind != KindAbsent || rule.Origin == User) {
			add(rule.Path, rule)
		}
	}
	for _, link := range p.Links {
		if target, _ := p.Rules.find(link.Target); !isDefaultCache(target) {
			add(link.Path, target)
		}
	}
	slices.SortFunc(entries, func(a, b HomeEntry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}

func isDefaultCache(rule Rule) bool { return rule.Access == Cache && rule.Origin == Default }

// holdsEntry reports whether the directory above path is one of a moved home's own, and not one that it links to.
func holdsEntry(path, home string, ruleAt func(string) Rule) bool {
	if !paths.Within(path, home) || path == home {
		return false
	}
	outer := ruleAt(paths.Parent(path))
	// Only a hidden directory is the sandbox's own. The others get their rules last.
	isInOwnDir := paths.Parent(path) == home || path[len(home)+1] == '.'
	return outer.Path == home && isInOwnDir || isDefaultCache(outer) && holdsEntry(outer.Path, home, ruleAt)
}

// isInMovedHome reports whether a moved home has an entry for a real path, under that name or a link's.
func isInMovedHome(path, home string, links []Link, ruleAt func(string) Rule) bool {
	return holdsEntry(path, home, ruleAt) || slices.ContainsFunc(links, func(link Link) bool {
		return link.Target == path && holdsEntry(link.Path, home, ruleAt)
	})
}

// isInMovedHome reports whether a tool that takes the way to loc in a moved home arrives at an entry of that.
func (r *resolver) isInMovedHome(loc hostfs.Location) bool {
	inner := slices.DeleteFunc(slices.Clone(loc.Links), func(link Link) bool { return link.Target == r.plan.Home })
	if len(inner) == 0 {
		return holdsEntry(loc.Path, r.plan.Home, r.rules.at)
	}
	// A link is recorded after those that its target passes through, so the last is the one that was named.
	isFileLink := func(link Link) bool { return link.Target == loc.Path }
	named := inner[len(inner)-1]
	return isFileLink(named) && holdsEntry(named.Path, r.plan.Home, r.rules.at) &&
		!slices.ContainsFunc(inner, func(link Link) bool {
			return !isFileLink(link) && holdsEntry(link.Path, r.plan.Home, r.rules.at)
		})
}

func (r *resolver) hasMovedCopy(loc hostfs.Location) bool {
	return r.rules[loc.Path].HasText() && r.isInMovedHome(loc)
}

// MoveHome returns environ with HOME at dir, and likewise each variable that names what the moved home
// has of its own. It modifies environ.
func (p *Plan) MoveHome(environ []string, dir string) []string {
	spelled := filepath.Clean(env.Get(environ, "HOME"))
	if slices.Contains(p.Given, "HOME") {
		return environ
	}
	for i, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		path := filepath.Clean(value)
		if paths.Within(path, spelled) && p.leadsToHome(spelled) {
			path = p.Home + path[len(spelled):]
		}
		if p.movesWithHome(path) && !slices.Contains(p.Given, name) && !strings.HasSuffix(name, "PWD") {
			environ[i] = name + "=" + dir + path[len(p.Home):]
		}
	}
	return p.Override(environ, p.javaEntries(environ, dir)...)
}

func (p *Plan) leadsToHome(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path) // With an error, it is empty and matches none.
	return resolved == p.Home
}

func (p *Plan) movesWithHome(path string) bool {
	// A list of paths is left alone.
	if !paths.Within(path, p.Home) || strings.ContainsRune(path[len(p.Home):], filepath.ListSeparator) {
		return false
	}
	rule := p.Rules.At(path)
	return rule.Path == p.Home || (rule.HasText() || isDefaultCache(rule)) && holdsEntry(rule.Path, p.Home, p.Rules.At)
}

// CargoConfig returns the path of cargo's settings if cargo will not find them once CARGO_HOME is redirected,
// and else "". It does find those in a directory above the workspace.
func (p *Plan) CargoConfig() string {
	rule, found := p.Rules.find(p.cargoConfig)
	isInherited := paths.Within(p.Workspace, paths.Parent(paths.Parent(p.cargoConfig)))
	if !found || !rule.HasText() || isInherited {
		return ""
	}
	return rule.Path
}

// javaEntries lead Gradle and Maven to a moved home. Java takes the home directory from the user database.
func (p *Plan) javaEntries(environ []string, dir string) (entries []string) {
	if env.Get(environ, "GRADLE_USER_HOME") == "" {
		entries = append(entries, "GRADLE_USER_HOME="+filepath.Join(dir, ".gradle"))
	}
	// Maven splits its options at blanks, and knows no quotes.
	if strings.ContainsAny(dir+p.mavenRepository, " \t") {
		return entries
	}
	options := "-Duser.home=" + dir
	if p.mavenRepository != "" && !p.Rules.At(p.mavenRepository).Hides() {
		// Maven 3.9 reads from the host's repository what its own lacks. An older one can use only one of them.
		options += " -Dmaven.repo.local.tail=" + p.mavenRepository
		if p.offline && !exists(filepath.Join(dir, defaults.MavenRepository[1:], "org")) {
			options += " -Dmaven.repo.local=" + p.mavenRepository
		}
	}
	return append(entries, strings.TrimSpace("MAVEN_OPTS="+options+" "+env.Get(environ, "MAVEN_OPTS")))
}
