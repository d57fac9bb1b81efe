package changes

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// Options say how to apply.
type Options struct {
	// Host is for working out the guards as they are now.
	Host hostfs.Host
	// Force overwrites what the host has changed.
	Force bool
	// Progress, if set, is told of each entry that is done.
	Progress func(done, total int)
	// Accept, if set, is told what is about to be written.
	Accept func([]apply.Step)
}

// A conflictError lists the paths that the host has changed since the run began.
type conflictError []string

func (c conflictError) Error() string {
	return "nothing was applied, since the host has changed these since the run began: " + joinNames(c) +
		"; --force overwrites them, and `discard PATH` keeps the host's"
}

// maxNamed bounds the paths in one message.
const maxNamed = 50

func joinNames(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", shellword.Join(names[:maxNamed]), len(names)-maxNamed)
	}
	return shellword.Join(names)
}

// Apply writes changes that Select returned to the host, and takes them out of the
// set. It also completes an earlier apply that was cut short.
func (s *Set) Apply(entries []*Entry, options Options) (notices []report.Notice, err error) {
	var now *plan.Plan
	if !s.Held {
		if now, err = s.planNow(options.Host); err != nil {
			return nil, err
		}
	}
	notices = s.droppedKeys()
	s.Dropped = nil
	all := s.index()
	begun := map[*Entry]bool{}
	if s.Applying != nil {
		for _, path := range s.Applying.Paths {
			begun[all[string(path)]] = true
		}
		if err := s.job().Reopen(); err != nil {
			return nil, err
		}
		notices = append(notices, notice.ApplyResumed())
	}
	if refused := s.dropGuarded(entries, begun, now); len(refused) > 0 {
		notices = append(notices, notice.GuardedChangesDropped(joinNames(refused)))
	}
	if kept := s.keepGitObjects(entries, begun); kept {
		notices = append(notices, notice.GitObjectsKept())
	}
	a := &applier{Set: s, chosen: s.withParents(entries, begun), progress: options.Progress}
	if err := a.checkConflicts(options.Force, begun); err != nil {
		return nil, err
	}
	steps, err := a.steps(options.Force || s.Applying != nil && s.Applying.Forced)
	if err != nil {
		return nil, err
	}
	if parted := a.partedLinks(); parted != "" {
		notices = append(notices, notice.HardLinksParted(parted))
	}
	if now != nil {
		if err := now.State.MarkWritable(now.Watch.Roots...); err != nil {
			return nil, err
		}
	}
	if options.Accept != nil {
		options.Accept(steps)
	}
	if err = a.run(steps, options.Force); err != nil {
		err = fmt.Errorf("%w; nothing is lost, and `cordon changes apply %s` completes it", err, s.ID())
	}
	return notices, err
}

func (s *Set) droppedKeys() []report.Notice {
	if len(s.Dropped) == 0 {
		return nil
	}
	return []report.Notice{notice.GuardedChangesDropped(joinNames(rawtext.Convert[string](s.Dropped)))}
}

// planNow finds the guards that have come since the run began, such as a new repository's.
func (s *Set) planNow(host hostfs.Host) (*plan.Plan, error) {
	workspace := string(s.Workspace)
	for _, root := range rawtext.Convert[string](s.Roots) {
		if err := findDir(paths.Parent(root)); err != nil {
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
	if s.Held {
		return nil
	}
	then, current := s.Restrictions.guards(), restrictionsOf(now).guards()
	for path, writable := range then.writable {
		if _, known := current.writable[path]; !known && writable {
			current.writable[path] = true // It is gone, or has become a part of another grant.
		}
	}
	refused := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		return begun[e] || e.Config != nil || !then.forbid(e) && !current.forbid(e)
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
		case wanted[e], needed[e] && e.Base.Type != tree.Directory:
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
	host     map[string]*tree.Node
	done     map[*Entry]bool
	progress func(done, total int)
}

// run leaves the set as it is until all is done, so that any step can be repeated.
func (a *applier) run(steps []apply.Step, force bool) error {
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
		if host.Is(tree.Directory) && host.Mode&0o700 != 0o700 {
			next.Closed = append(next.Closed, closedDir{Path: e.Path, Mode: host.Mode})
		} else if e.Now.Type == tree.Directory && e.Now.Mode&0o700 != 0o700 {
			next.Closed = append(next.Closed, closedDir{Path: e.Path, Mode: e.Now.Mode})
		}
	}
	a.Applying = next
	apply.Checkpoint()
	if err := a.save(true); err != nil {
		return err
	}
	apply.Checkpoint()
	job := a.job()
	job.Steps = steps
	job.Progress = a.progress
	if err := job.Run(); err != nil {
		return err
	}
	apply.Checkpoint()
	return a.finish()
}

// finish takes what was applied out of the set. A directory stays, since it may lead to other changes.
func (a *applier) finish() error {
	applied := map[*Entry]bool{}
	for _, e := range a.chosen {
		if e.Now.Type == tree.Directory {
			*e = Entry{Path: e.Path, Kind: unchanged, Now: e.Now, Base: e.Now}
		} else {
			applied[e] = true
		}
	}
	a.Applying = nil
	a.Entries = slices.DeleteFunc(a.Entries, func(e *Entry) bool { return applied[e] })
	return a.saveOrRemove()
}

// job returns a Job without Steps, which keeps its closed directories in the journal.
func (s *Set) job() *apply.Job {
	job := &apply.Job{ID: s.ID(), Roots: rawtext.Convert[string](s.Roots), Closed: map[string]uint32{}}
	// The first record of a directory is from before any apply made it writable.
	for _, dir := range slices.Backward(s.Applying.Closed) {
		job.Closed[string(dir.Path)] = dir.Mode
	}
	job.Opening = func() error {
		s.Applying.Closed = nil
		for _, path := range slices.Sorted(maps.Keys(job.Closed)) {
			s.Applying.Closed = append(s.Applying.Closed, closedDir{Path: rawtext.String(path), Mode: job.Closed[path]})
		}
		return s.save(true)
	}
	return job
}

// abandon clears up after an apply that was cut short, as far as it can.
func (s *Set) abandon() {
	job := s.job()
	for _, path := range rawtext.Convert[string](s.Applying.Paths) {
		job.Steps = append(job.Steps, apply.Step{Path: path, Node: &tree.Node{Type: tree.File}})
	}
	_ = job.Reopen()
	_ = job.Abandon()
	s.Applying = nil
}
