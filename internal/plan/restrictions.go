package plan

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/glob"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// A restriction is a path or a glob that is to be read-only or denied.
type restriction struct {
	written string
	access  Access
	origin  Origin
	// source is the user's flag, or a default's reason.
	source string
}

// atAnyDepth reports whether s is a denial that, as in .gitignore, names files wherever they lie.
// A --read glob may open what it matches, so it matches only where it is written.
func (s restriction) atAnyDepth() bool { return s.access == Deny && glob.IsNamePattern(s.written) }

func (s restriction) reason() string {
	if s.origin == User && glob.IsPattern(filepath.Base(s.written)) {
		return s.source + " " + s.written
	}
	return s.source
}

func (r *resolver) restrictions() []restriction {
	var all []restriction
	for _, written := range r.policy.Files.Read {
		all = append(all, restriction{written: written, access: Read, origin: User, source: "--read"})
	}
	for _, written := range r.policy.Files.Deny {
		all = append(all, restriction{written: written, access: Deny, origin: User, source: "--deny"})
	}
	if r.isStrict() {
		const reason = "strict: it may hold the project's secrets"
		all = append(all, restriction{written: defaults.ProjectSecrets, access: Deny, origin: Default, source: reason})
	}
	return all
}

// addRestrictions adds the plain paths, and then matches all the globs in one walk.
func (r *resolver) addRestrictions() error {
	var globs []restriction
	var patterns []glob.Pattern
	// effective holds each denial, as it was written, that has given a rule.
	effective := map[string]bool{}
	for _, s := range r.restrictions() {
		pattern, isPath, err := r.addRestriction(s)
		if err != nil {
			return fmt.Errorf("%s %s: %w", s.source, s.written, err)
		}
		if isPath && s.access == Deny {
			effective[s.written] = true
		}
		if pattern != nil {
			globs = append(globs, s)
			patterns = append(patterns, *pattern)
		}
	}
	for _, match := range glob.Walk(patterns, func(dir string) bool { return !isGrantable(dir) }) {
		s := globs[match.Pattern]
		r.restrictMatch(s, patterns[match.Pattern].Base, match)
		if s.access == Deny {
			effective[s.written] = true
		}
	}
	for _, typed := range r.options.TypedDenials {
		if !effective[typed] && !effective[paths.Anchor(typed, r.host.Dir)] {
			r.plan.Notices = append(r.plan.Notices, notice.DenialMatchesNothing(typed))
		} else if deeper := r.onlyDeeper(typed); deeper != "" {
			r.plan.Notices = append(r.plan.Notices, notice.DenialMissesDeeper(typed, deeper))
		}
	}
	return nil
}

// onlyDeeper returns a file in the workspace that is not denied and has the typed name, if that is a bare name
// which the working directory lacks. Otherwise it returns "".
func (r *resolver) onlyDeeper(typed string) string {
	isBare := filepath.Base(typed) == typed && !glob.IsPattern(typed)
	if !isBare || r.rules[filepath.Join(r.dir.Path, typed)].Kind != KindAbsent {
		return ""
	}
	pattern, err := glob.Parse(r.workspace.Path, "**/"+typed)
	if err != nil {
		return ""
	}
	skip := func(dir string) bool { return !isGrantable(dir) || filepath.Base(dir) == "node_modules" }
	for _, match := range glob.Walk([]glob.Pattern{pattern}, skip) {
		if !match.Closed && r.rules.at(match.Path).Access != Deny {
			return match.Path
		}
	}
	return ""
}

// addRestriction adds the rule for a path, and returns the pattern of a glob, or else nil. A name such
// as app/[id] is both, if it exists.
func (r *resolver) addRestriction(s restriction) (_ *glob.Pattern, isPath bool, _ error) {
	path, err := r.host.Expand(s.written, r.workspace.Path)
	if err != nil {
		return nil, false, err
	}
	base, rest := r.splitKnownDir(path)
	loc, err := r.locateWritten(s.written)
	if !glob.IsPattern(rest) {
		if err != nil {
			return nil, false, err
		}
		return nil, true, r.restrictPath(s, loc, rest)
	}
	exists := err == nil && loc.Exists()
	if exists {
		if err := r.restrictPath(s, loc, rest); err != nil {
			return nil, false, err
		}
	}
	if s.atAnyDepth() {
		rest = "**/" + rest
	}
	pattern, err := glob.Parse(base, rest)
	if err != nil && exists {
		return nil, true, nil // It names a file, so it need not be a valid pattern too.
	}
	if err != nil {
		return nil, false, err
	}
	pattern.Base, err = r.locateGlobBase(s, pattern.Base)
	return &pattern, exists, err
}

// splitKnownDir keeps the name of the workspace, say, from being read as a pattern.
func (r *resolver) splitKnownDir(path string) (base, rest string) {
	base = filepath.VolumeName(path) + string(filepath.Separator)
	for _, dir := range []string{r.host.Home, r.workspace.Path, r.dir.Path, r.host.Dir} {
		if len(dir) > len(base) && paths.Within(path, dir) {
			base = dir
		}
	}
	return base, strings.TrimPrefix(path, base)
}

// locateGlobBase returns the real path of the directory that a glob starts at.
func (r *resolver) locateGlobBase(s restriction, base string) (string, error) {
	loc, err := hostfs.Locate(base)
	if err != nil {
		return "", err
	}
	if s.access == Read && r.rules.at(loc.Path).Access != Write && !r.trusts(loc) {
		return "", hostfs.UntrustedLinkError(loc.Links[0], loc.Path)
	}
	r.guardLinks(loc)
	return loc.Path, nil
}

// restrictPath restricts a path that is no glob. rest is what splitKnownDir left of it.
func (r *resolver) restrictPath(s restriction, loc hostfs.Location, rest string) error {
	if !loc.Exists() && strings.IndexAny(strings.TrimLeft(rest, "/"), "$~") == 0 {
		return errors.New("no such path, and cordon expands only ~ and ~/; write the path out")
	}
	if s.access == Deny && paths.IsRoot(loc.Path) {
		return errors.New("no program could run; --preset strict denies the home folder")
	}
	r.restrict(s, loc, "")
	return nil
}

func (r *resolver) restrictMatch(s restriction, globBase string, match glob.Match) {
	if s.origin == Default && slices.Contains(defaults.ProjectSecretExamples, filepath.Base(match.Path)) {
		return
	}
	loc, err := hostfs.Locate(match.Path)
	if err != nil {
		// It cannot be reached now, but a command could open the directory again.
		loc, err = hostfs.Locate(filepath.Dir(match.Path))
		match.Closed = true
	}
	if err != nil || !loc.Exists() || !isGrantable(loc.Path) || paths.IsRoot(loc.Path) {
		return
	}
	// A closed directory gets the rule, since the command could chmod it and reach what the walk
	// missed. One that is not writable needs no rule to stay read-only.
	if match.Closed && s.access == Read && r.rules.at(loc.Path).Access != Write {
		return
	}
	r.restrict(s, loc, globBase)
}

// A deferredRead is a --read rule that could open what the user never meant to: a link or
// a wildcard may have led it to a path that a default hides.
type deferredRead struct {
	loc  hostfs.Location
	rule Rule
	// globBase is the directory that its glob starts at, or "" for a path.
	globBase string
}

func (r *resolver) restrict(s restriction, loc hostfs.Location, globBase string) {
	rule := newRule(loc, s.access, s.origin, s.reason())
	if !loc.Exists() {
		rule.Kind = KindAbsent
	}
	rule.MayVanish = globBase != ""
	rule.Required = s.origin == Default
	r.guardLinks(loc)
	switch {
	case s.access != Read:
		r.rules.add(rule)
	case globBase != "" || !r.trusts(loc):
		r.deferredReads = append(r.deferredReads, deferredRead{loc: loc, rule: rule, globBase: globBase})
	default:
		r.grant(loc, rule)
	}
}

// addDeferredReads adds those that only restrict. A glob may also open what the user's own rule
// hides, what is merely closed, or a store if the glob starts in there, like ~/.ssh/*.pub.
func (r *resolver) addDeferredReads() error {
	for _, read := range r.deferredReads {
		outer := r.rules.at(read.loc.Path)
		opens := outer.Access.hides() || outer.HasText()
		if opens && read.globBase == "" {
			return fmt.Errorf("--read: %w", hostfs.UntrustedLinkError(read.loc.Links[0], read.loc.Path))
		}
		mayOpen := len(read.loc.Links) == 0 &&
			(outer.Origin == User || outer.Closes() || paths.Within(read.globBase, outer.Path))
		if !opens || mayOpen {
			r.grant(read.loc, read.rule)
		}
	}
	return nil
}
