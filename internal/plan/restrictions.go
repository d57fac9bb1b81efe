package plan

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/glob"
)

// A restriction is a path or a glob that is to be read-only or denied.
type restriction struct {
	written string
	access  Access
	origin  Origin
	flag    string
}

func (s restriction) reason() string {
	if s.origin == Default {
		return s.flag
	}
	if glob.IsPattern(filepath.Base(s.written)) {
		return s.flag + " " + s.written
	}
	return s.flag
}

func (r *resolver) addRestrictions() error {
	var all []restriction
	for _, written := range r.policy.Files.Read {
		all = append(all, restriction{written, Read, User, "--read"})
	}
	for _, written := range r.policy.Files.Deny {
		all = append(all, restriction{written, Deny, User, "--deny"})
	}
	if r.isStrict() {
		all = append(all, restriction{"**/.env*", Deny, Default, "strict: it may hold the project's secrets"})
	}
	var globs []restriction
	var patterns []glob.Pattern
	for _, s := range all {
		pattern, isGlob, err := r.addRestriction(s)
		if err != nil {
			return fmt.Errorf("%s %s: %w", s.flag, s.written, err)
		}
		if isGlob {
			globs, patterns = append(globs, s), append(patterns, pattern)
		}
	}
	for _, match := range glob.Walk(patterns, func(dir string) bool { return checkGrantable(dir) != nil }) {
		r.addMatch(globs[match.Pattern], patterns[match.Pattern].Base, match)
	}
	return nil
}

// addRestriction adds a path, and returns a glob for the walk. A name such as
// app/[id] is both, if it exists.
func (r *resolver) addRestriction(s restriction) (pattern glob.Pattern, isGlob bool, err error) {
	path, err := r.host.expand(s.written, r.workspace.path)
	if err != nil {
		return pattern, false, err
	}
	base, rest := r.splitKnownFolder(path)
	loc, err := r.locateWritten(s.written)
	if !glob.IsPattern(rest) || err == nil && loc.info != nil {
		if first := strings.TrimLeft(rest, "/") + " "; err == nil && loc.info == nil && strings.ContainsAny(first[:1], "$~") {
			err = errors.New("no such path, and cordon expands only ~ and ~/; write the path out")
		}
		if err == nil && s.access == Deny && paths.IsRoot(loc.path) {
			err = errors.New("no program could run; --preset strict denies the home folder")
		}
		if err != nil {
			return pattern, false, err
		}
		r.restrict(loc, s, "")
		if _, invalid := glob.Parse(base, rest); invalid != nil || !glob.IsPattern(rest) {
			return pattern, false, nil //nolint:nilerr // It names a file, so it need not be a pattern too.
		}
	}
	if pattern, err = glob.Parse(base, rest); err != nil {
		return pattern, false, err
	}
	if loc, err = locate(pattern.Base); err != nil {
		return pattern, false, err
	}
	if _, planted := r.suspectLink(loc); planted && s.access == Read && r.rules.at(loc.path).Access != Write {
		return pattern, false, plantedError(loc.links[0], loc.path)
	}
	pattern.Base, r.guardLinks = loc.path, append(r.guardLinks, loc.links...)
	return pattern, true, nil
}

// splitKnownFolder keeps the name of the workspace, say, from being read as a pattern.
func (r *resolver) splitKnownFolder(path string) (base, rest string) {
	base = filepath.VolumeName(path) + string(filepath.Separator)
	for _, dir := range []string{r.host.Home, r.workspace.path, r.dir.path, r.host.Dir} {
		if len(dir) > len(base) && paths.Within(path, dir) {
			base = dir
		}
	}
	return base, strings.TrimPrefix(path, base)
}

func (r *resolver) addMatch(s restriction, base string, match glob.Match) {
	if s.origin == Default && slices.Contains(envExamples, filepath.Base(match.Path)) {
		return
	}
	loc, err := locate(match.Path)
	if err != nil {
		// It cannot be reached now, but a command could open the directory again.
		loc, err = locate(filepath.Dir(match.Path))
		match.Closed = true
	}
	if err != nil || checkGrantable(loc.path) != nil || paths.IsRoot(loc.path) {
		return
	}
	// The command could chmod a closed directory, and reach what the walk missed.
	if match.Closed && r.rules.at(loc.path).Access != Write && s.access == Read {
		return
	}
	r.restrict(loc, s, base)
}

// envExamples hold no secrets, and git tracks them, so the strict preset leaves them.
var envExamples = []string{".env.example", ".env.sample", ".env.template"}

// A doubtfulRead could open what the user never meant to: a link or a wildcard
// may have led it to a denied path.
type doubtfulRead struct {
	loc  location
	rule Rule
	// base is the directory that its glob starts at, or "" for a path.
	base string
}

func (r *resolver) restrict(loc location, s restriction, base string) {
	rule := loc.rule(s.access, s.origin, s.reason())
	rule.Absent, rule.Fleeting, rule.Vital = loc.info == nil, base != "", s.origin == Default
	if rule.Absent && rule.Fleeting {
		return
	}
	r.guardLinks = append(r.guardLinks, loc.links...)
	if _, planted := r.suspectLink(loc); s.access == Read && (planted || base != "") {
		r.doubtful = append(r.doubtful, doubtfulRead{loc, rule, base})
		return
	}
	r.rules.add(rule)
	if s.access == Read {
		r.links = append(r.links, loc.links...)
	}
}

// addDoubtfulReads lets them restrict, now that the defaults are known. A glob
// opens what a default hides only if it starts in there, like ~/.ssh/*.pub.
func (r *resolver) addDoubtfulReads() error {
	for _, read := range r.doubtful {
		outer := r.rules.at(read.loc.path)
		opens := outer.Access.hides() || outer.Text != nil
		switch {
		case opens && read.base == "":
			return fmt.Errorf("--read: %w", plantedError(read.loc.links[0], read.loc.path))
		case !opens, len(read.loc.links) == 0 && (outer.Origin == User || paths.Within(read.base, outer.Path)):
			r.rules.add(read.rule)
		}
	}
	return nil
}

// closeHome is the strict preset's denial of the home directory.
func (r *resolver) closeHome() error {
	for i, home := range r.homes {
		loc, err := locateDir(home)
		// A system account's home may be /bin.
		if r.isStrict() && err == nil && !paths.IsRoot(home) && (i == 0 || ownerOf(loc.info).UID == r.host.Caller.UID) {
			rule := loc.rule(Deny, Default, "strict: the rest of the home folder")
			rule.Vital = true
			r.rules.add(rule)
		}
	}
	return nil
}
