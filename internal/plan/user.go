package plan

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/glob"
	"github.com/cordon-sandbox/cordon/internal/paths"
)

func (r *resolver) addUserRules() error {
	files := r.policy.Files
	granted := []location{r.workspace}
	for _, list := range []struct {
		paths    []string
		access   Access
		flag     string
		optional bool
	}{
		{files.Write, Write, "--write", false},
		{files.WriteIfExists, Write, "--write", true},
		{files.Cow, Cow, "--cow", false},
		{files.CowIfExists, Cow, "--cow", true},
		{files.Cache, Cache, "--cache", false},
	} {
		for _, written := range list.paths {
			loc, err := r.locateWritten(written)
			switch {
			case err == nil && loc.info == nil && list.optional:
				continue
			case err == nil && loc.info == nil:
				err = errors.New("no such file or directory; create it first, or name its folder")
			case err == nil && list.access == Cache && !loc.info.IsDir():
				err = errors.New("a cache must be a folder")
			case err == nil && list.access != Write && paths.IsRoot(loc.path):
				err = errors.New("the root cannot be overlaid; name the folders that need it")
			}
			if err != nil {
				return fmt.Errorf("%s %s: %w", list.flag, written, err)
			}
			r.grant(loc, list.access, User, list.flag)
			granted = append(granted, loc)
		}
	}
	if err := r.refuseSwappedLinks(granted); err != nil {
		return err
	}
	return r.addRestrictions()
}

// locateWritten resolves a path as the user wrote it.
func (r *resolver) locateWritten(written string) (location, error) {
	path, err := r.host.expand(written, r.workspace.path)
	if err != nil {
		return location{}, err
	}
	loc, err := locate(path)
	if err != nil {
		return location{}, err
	}
	return loc, checkGrantable(loc.path)
}

// checkGrantable refuses paths in the file systems that a sandbox has its own of.
func checkGrantable(path string) error {
	if dir, found := KernelFolder(path); found {
		return fmt.Errorf("the sandbox has a %s of its own, which rules cannot change; --device opens a device", dir)
	}
	return nil
}

// KernelFolder returns the file system of the kernel's that holds path, if any.
func KernelFolder(path string) (string, bool) {
	i := slices.IndexFunc(kernelFolders, func(dir string) bool { return paths.Within(path, dir) })
	if i < 0 || paths.Within(path, "/dev/shm") {
		return "", false
	}
	return kernelFolders[i], true
}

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
		r.addMatch(globs[match.Pattern], match)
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
		r.restrict(loc, s, false)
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
	if _, planted := r.writableLink(loc); planted && s.access == Read && r.rules.at(loc.path).Access != Write {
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

func (r *resolver) addMatch(s restriction, match glob.Match) {
	loc, err := locate(match.Path)
	if err != nil {
		// It cannot be reached now, but a command could open the folder again.
		loc, err = locate(filepath.Dir(match.Path))
		match.Closed = true
	}
	if err != nil || checkGrantable(loc.path) != nil || paths.IsRoot(loc.path) {
		return
	}
	// The command could chmod a closed folder, and reach what the walk missed.
	if match.Closed && r.rules.at(loc.path).Access != Write && s.access == Read {
		return
	}
	r.restrict(loc, s, true)
}

// A doubtfulRead would open something, if its link led to a denied path.
type doubtfulRead struct {
	loc      location
	rule     Rule
	fromGlob bool
}

func (r *resolver) restrict(loc location, s restriction, fromGlob bool) {
	rule := loc.rule(s.access, s.origin, s.reason())
	rule.Absent, rule.Fleeting = loc.info == nil, fromGlob
	if rule.Absent && fromGlob {
		return
	}
	r.guardLinks = append(r.guardLinks, loc.links...)
	if _, planted := r.writableLink(loc); s.access == Read && (planted || fromGlob && len(loc.links) > 0) {
		r.doubtful = append(r.doubtful, doubtfulRead{loc, rule, fromGlob})
		return
	}
	r.rules.add(rule)
	if s.access == Read {
		r.links = append(r.links, loc.links...)
	}
}

// addDoubtfulReads lets them restrict, now that the defaults are known, but never open.
func (r *resolver) addDoubtfulReads() error {
	for _, read := range r.doubtful {
		opens := r.rules.at(read.loc.path).Access.hides() || r.rules.at(read.loc.path).Text != nil
		if opens && !read.fromGlob {
			return fmt.Errorf("--read: %w", plantedError(read.loc.links[0], read.loc.path))
		}
		if !opens {
			r.rules.add(read.rule)
		}
	}
	return nil
}

// closeHome is the strict preset's denial of the home folder.
func (r *resolver) closeHome() error {
	for i, home := range r.homes {
		loc, err := locateDir(home)
		// A system account's home may be /bin.
		if r.isStrict() && err == nil && !paths.IsRoot(home) && (i == 0 || ownerOf(loc.info).UID == r.host.Caller.UID) {
			r.rules.add(loc.rule(Deny, Default, "strict: the rest of the home folder"))
		}
	}
	return nil
}

// pins lists what leads, in a writable folder, to a path that is not writable.
func (r *resolver) pins(rules Rules) []string {
	pinned := map[string]bool{}
	pin := func(path string) {
		for ; !pinned[path] && !paths.IsRoot(path) && rules.At(filepath.Dir(path)).Access == Write; path = filepath.Dir(path) {
			pinned[path] = true
		}
	}
	for _, rule := range rules.Boundaries() {
		if parent := filepath.Dir(rule.Path); rule.Access != Write && rules.At(parent).Access == Write {
			pin(parent)
		}
	}
	for _, link := range r.guardLinks {
		pin(link.Path)
	}
	for _, dir := range r.plan.Watch.GitDirs {
		pin(dir)
	}
	return slices.Sorted(maps.Keys(pinned))
}
