package changes

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/audit"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// checkpoint is called between any two steps of an apply. Tests kill the process there.
var checkpoint = func() {}

// Options say how to apply.
type Options struct {
	// Host is for working out the guards as they are now.
	Host hostfs.Host
	// Force overwrites what the host has changed.
	Force bool
	// Progress, if set, is told of each entry that is done.
	Progress func(done, total int)
}

// A conflictError lists the paths that the host has changed since the run began.
type conflictError []string

func (c conflictError) Error() string {
	return "nothing was applied, since the host has changed these since the run began: " + joinNames(c) +
		"; --force overwrites them, and `discard PATH` keeps the host's"
}

func joinNames(names []string) string {
	const most = 50
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", shellword.Join(names[:most]), len(names)-most)
	}
	return shellword.Join(names)
}

// Apply writes changes that Select returned to the host, and takes them out of the
// set. It also completes an earlier apply that was cut short.
func (s *Set) Apply(entries []*Entry, options Options) (notices []report.Notice, err error) {
	now, err := s.planNow(options.Host)
	if err != nil {
		return nil, err
	}
	all := s.index()
	begun := map[*Entry]bool{}
	if s.Applying != nil {
		for _, path := range s.Applying.Paths {
			begun[all[string(path)]] = true
		}
		if err := s.openClosedDirs(); err != nil {
			return nil, err
		}
		notices = append(notices, notice.ApplyResumed())
	}
	if refused := s.dropGuarded(entries, begun, now); len(refused) > 0 {
		notices = append(notices, notice.GuardedChangesDropped(joinNames(refused)))
	}
	if s.keepGitObjects(entries, begun) {
		notices = append(notices, notice.GitObjectsKept())
	}
	a := &applier{Set: s, chosen: s.withParents(entries, begun), progress: options.Progress}
	conflicting, err := a.compareWithHost()
	if err != nil {
		return nil, err
	}
	var conflicts conflictError
	for _, e := range conflicting {
		if options.Force || begun[e] && s.Applying.Forced {
			continue
		}
		conflicts = append(conflicts, s.relative(e.path()))
		for _, path := range hostAdditions(e, all) {
			conflicts = append(conflicts, s.relative(path))
		}
	}
	if len(conflicts) > 0 {
		return nil, conflicts
	}
	before, err := audit.Before(now, nil)
	if err != nil {
		return nil, err
	}
	if err = a.run(options.Force); err != nil {
		err = fmt.Errorf("%w; nothing is lost, and `cordon changes apply %s` completes it", err, s.ID())
	}
	return append(notices, before.Notices()...), err
}

// planNow finds the guards that have come since the run began, such as a new repository's.
func (s *Set) planNow(host hostfs.Host) (*plan.Plan, error) {
	workspace := string(s.Workspace)
	for _, root := range rawtext.Convert[string](s.Roots) {
		if err := inParent(root, func(int, string) error { return nil }); err != nil {
			return nil, fmt.Errorf("the changes have nowhere to go: %w", err)
		}
	}
	host.Dir = workspace
	host.CallerDir = workspace
	files := policy.Files{
		Workspace:     workspace,
		WriteIfExists: rawtext.Convert[string](s.Restrictions.Granted),
		Unguard:       rawtext.Convert[string](s.Restrictions.Unguarded),
	}
	return plan.Resolve(policy.Policy{Files: files}, host, plan.Options{Environ: host.Environ})
}

// dropGuarded drops the entries that a guard forbids, then or now, and returns their names. It keeps
// those that an earlier apply has begun, which may have made a repository by now.
func (s *Set) dropGuarded(entries []*Entry, begun map[*Entry]bool, now *plan.Plan) (names []string) {
	then, current := s.Restrictions.guards(), restrictionsOf(now).guards()
	for path, writable := range then.writable {
		if _, known := current.writable[path]; !known && writable {
			current.writable[path] = true // It is gone, or has become a part of another grant.
		}
	}
	refused := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		return begun[e] || !then.forbid(e) && !current.forbid(e)
	})
	names = s.names(slices.Concat(refused, s.displaced(refused)))
	s.drop(refused)
	return names
}

// withParents returns, in order, the entries that are still in the set, with the
// directories that they need. A directory that was not chosen itself is a copy, with no Kind.
func (s *Set) withParents(entries []*Entry, begun map[*Entry]bool) (chosen []*Entry) {
	all := s.index()
	wanted := map[*Entry]bool{}
	needed := map[*Entry]bool{}
	for _, e := range slices.Concat(entries, slices.Collect(maps.Keys(begun))) {
		if e == nil || all[e.path()] != e {
			continue
		}
		wanted[e] = true
		for _, outer := range all.above(e.path()) {
			needed[outer] = true
		}
	}
	for _, e := range s.Entries {
		switch {
		case wanted[e], needed[e] && e.Base.Type != Directory:
			chosen = append(chosen, e)
		case needed[e]:
			chosen = append(chosen, &Entry{Path: e.Path, Now: e.Base, Base: e.Base})
		}
	}
	return chosen
}

// An applier writes the chosen entries of a set to the host.
type applier struct {
	*Set
	chosen []*Entry
	// host has what is there now, and done the entries that need nothing more.
	host     map[string]node
	done     map[*Entry]bool
	progress func(done, total int)
	count    int
}

// run leaves the set as it is until all is done, so that any step can be repeated.
func (a *applier) run(force bool) error {
	next := &journal{Forced: force}
	if a.Applying != nil {
		next.Closed = a.Applying.Closed
		next.Forced = force || a.Applying.Forced
	}
	for _, e := range a.chosen {
		host := a.host[e.path()]
		if e.Kind != unchanged {
			next.Paths = append(next.Paths, e.Path)
		}
		if host.Type == Directory && host.Mode&0o700 != 0o700 {
			next.Closed = append(next.Closed, closedDir{Path: e.Path, Mode: host.Mode})
		} else if e.Now.Type == Directory && e.Now.Mode&0o700 != 0o700 {
			next.Closed = append(next.Closed, closedDir{Path: e.Path, Mode: e.Now.Mode})
		}
	}
	a.Applying = next
	checkpoint()
	if err := a.save(true); err != nil {
		return err
	}
	checkpoint()
	if err := a.write(); err != nil {
		return err
	}
	checkpoint()
	return a.finish()
}

// finish takes what was applied out of the set. A directory stays, since it may lead to other changes.
func (a *applier) finish() error {
	applied := map[*Entry]bool{}
	for _, e := range a.chosen {
		if e.Now.Type == Directory {
			*e = Entry{Path: e.Path, Kind: unchanged, Now: e.Now, Base: e.Now}
		} else {
			applied[e] = true
		}
	}
	a.Applying = nil
	a.Entries = slices.DeleteFunc(a.Entries, func(e *Entry) bool { return applied[e] })
	return a.saveOrRemove()
}

// abandon clears up after an apply that was cut short, as far as it can.
func (s *Set) abandon() {
	for _, path := range rawtext.Convert[string](s.Applying.Paths) {
		_ = inParent(s.temporary(path), removeFile)
	}
	for _, dir := range slices.Backward(s.Applying.Closed) {
		_ = setMode(string(dir.Path), dir.Mode)
	}
	s.Applying = nil
}
