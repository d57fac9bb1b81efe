package supervisor

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/filewatch"
	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/audit"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// trustFor is how long a Plan is believed while its sources are quiet. The watch
	// then ends, since a user may have only 128.
	trustFor = 10 * time.Second
	// maxDirs bounds the working directories that are remembered.
	maxDirs = 256
)

// guards keep a named sandbox as strict as a fresh one would be. They resolve its
// Policy again whenever that could give another Plan.
type guards struct {
	box     backend.Sandbox
	backend plan.Backend
	lookout *lookout
	// roots are the writable directories as they were mounted.
	roots map[string]os.FileInfo

	mu       sync.Mutex
	job      job
	plan     *plan.Plan
	snapshot audit.Snapshot
	// watcher is nil when the Plan must be resolved again.
	watcher *filewatch.Watcher
	stale   bool
	expiry  *time.Timer
	// dirs holds the real paths of the commands' working directories.
	dirs map[string]bool
	// entered counts the commands, and active says that a process may have changed the host's files since the snapshot.
	entered  int
	active   bool
	oomKills uint64
	// gaps are those that have opened since the start.
	gaps []string
	// notices wait for the next command's report.
	notices []string
}

// An entry is a command's admission.
type entry struct {
	plan *plan.Plan
	// dir is the real path of its working directory.
	dir           string
	notices, gaps []string
	oomKills      uint64
}

func newGuards(j job, at site, name plan.Backend) (g *guards, err error) {
	j.policy.Files.Workspace, j.policy.Files.Review = at.plan.Workspace, nil
	g = &guards{box: at.box, backend: name, lookout: at.lookout, roots: map[string]os.FileInfo{}, job: j, plan: at.plan, dirs: map[string]bool{}}
	for _, root := range at.plan.Watch.Roots {
		if g.roots[root], err = os.Stat(root); err != nil {
			return nil, err
		}
	}
	if err := g.apply(at.plan, plan.Tightening{}); err != nil {
		return nil, err
	}
	if g.snapshot, err = g.takeSnapshot(); err != nil {
		return nil, err
	}
	g.expiry = time.AfterFunc(trustFor, g.expire)
	return g, nil
}

// enter checks the guards for a command. Unless it fails, leave must follow.
func (g *guards) enter(dir string) (e entry, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !filepath.IsAbs(dir) {
		return e, errors.New("its working folder is not absolute")
	}
	if e.dir, err = filepath.EvalSymlinks(dir); err != nil {
		e.dir = filepath.Clean(dir) // it may exist only inside
	}
	if !g.dirs[e.dir] {
		if len(g.dirs) == maxDirs {
			clear(g.dirs)
		}
		g.dirs[e.dir], g.stale = true, true
	}
	if err := g.refresh(g.plan.HasGlobs()); err != nil {
		return e, err
	}
	g.entered, g.active = g.entered+1, len(g.plan.Reviewed) == 0
	e.plan, e.gaps, e.oomKills, e.notices, g.notices = g.plan, g.gaps, g.oomKills, g.notices, nil
	return e, nil
}

// leave says what a command left for the host.
func (g *guards) leave(e entry) (ending backend.Ending) {
	g.mu.Lock()
	defer g.mu.Unlock()
	alone := g.box.Empty()
	err := g.refresh(false) // the next command is told, and refused
	if g.entered--; g.entered == 0 && alone && err == nil {
		g.active = false
	}
	// A count that cannot be read is zero, and must not wrap.
	ending.OOMKills = max(g.oomKills, e.oomKills) - e.oomKills
	ending.Notices, g.notices = g.notices, nil
	return ending
}

// knownKills counts those of the limit on memory that the sandbox is known to have outlived.
func (g *guards) knownKills() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.oomKills
}

// close says what changed since the last command. No process may be left.
func (g *guards) close() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.expiry.Stop()
	g.closeSnapshot()
	return g.notices
}

func (g *guards) expire() {
	g.mu.Lock()
	watcher := g.watcher
	g.watcher = nil
	g.mu.Unlock()
	if watcher != nil {
		watcher.Close()
	}
}

func (g *guards) refresh(always bool) error {
	if !always && !g.stale && g.watcher != nil && !g.watcher.Changed() {
		if g.plan.Limits.Memory == 0 {
			return nil
		}
		return g.apply(g.plan, plan.Tightening{}) // for the count of kills
	}
	if g.watcher == nil {
		g.watcher = filewatch.New()
	}
	g.expiry.Reset(trustFor)
	g.watcher.Reset(g.watch)
	g.stale = true
	// What changed while nothing ran is the user's own doing.
	if !g.active {
		g.snapshot.Drop()
	}
	fresh, complete, err := g.resolve(g.job.policy)
	if err == nil {
		err = g.apply(g.plan.Tighten(fresh))
	}
	// The next snapshot comes first, so that no moment goes unseen.
	next, snapshotErr := g.takeSnapshot()
	if err = errors.Join(err, snapshotErr); err != nil {
		next.Drop()
		return err
	}
	g.closeSnapshot()
	g.snapshot, g.stale = next, !complete
	g.watch()
	return nil
}

// resolve spares the repositories that git is still cloning, which a guard on their
// config would break. It reports whether there was none.
func (g *guards) resolve(asked policy.Policy) (fresh *plan.Plan, complete bool, err error) {
	for root, mounted := range g.roots {
		if now, err := os.Stat(root); err != nil || !os.SameFile(now, mounted) {
			return nil, false, fmt.Errorf("%s was removed or replaced on the host; take the sandbox down, and bring it up again", root)
		}
	}
	host := g.job.host
	options := g.job.options
	options.CommandDirs = slices.Collect(maps.Keys(g.dirs))
	if _, err := os.Stat(host.Dir); err != nil {
		host.Dir = g.plan.Workspace
	}
	host.CallerDir = host.Dir
	if fresh, err = plan.Resolve(asked, host, options); err != nil {
		return nil, false, err
	}
	unfinished := slices.DeleteFunc(slices.Clone(fresh.Watch.GitDirs), func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, "index"))
		return err == nil || slices.Contains(g.plan.Watch.GitDirs, dir)
	})
	if complete = len(unfinished) == 0 || !g.active || orphans.Find(func(name string, _ bool) bool { return name == "git" }) == nil; !complete {
		unguarded := fresh.Watch.Unguarded
		asked.Files.Unguard = slices.Concat(asked.Files.Unguard, unfinished)
		if fresh, err = plan.Resolve(asked, host, options); err != nil {
			return nil, false, err
		}
		fresh.Watch.Unguarded = unguarded // so that a notice still names their hooks
	}
	_, err = backend.Check(g.backend, fresh)
	return fresh, complete, err
}

func (g *guards) apply(next *plan.Plan, t plan.Tightening) error {
	checked, err := g.box.Guard(next, t)
	if err == nil {
		g.plan, g.oomKills, g.notices = next, checked.OOMKills, append(g.notices, checked.Notices...)
		g.lookout.follow(next)
		g.gaps = slices.Concat(g.gaps, backend.Lines(checked.Gaps))
	}
	return err
}

func (g *guards) takeSnapshot() (audit.Snapshot, error) {
	snapshot, err := audit.Before(g.plan, g.box.Built().Unguarded(g.plan))
	snapshot.Shared = true
	return snapshot, err
}

func (g *guards) closeSnapshot() {
	if g.active {
		g.notices = append(g.notices, report.Texts(g.snapshot.Notices())...)
	} else {
		g.snapshot.Drop()
	}
}

func (g *guards) watch() {
	sources := g.plan.Sources()
	for _, dir := range sources.Searched {
		g.watcher.Subdirs(dir, ".git", "HEAD", "config")
	}
	for _, dir := range sources.Listed {
		g.watcher.Entries(dir)
	}
	for _, path := range sources.Paths {
		g.watcher.Path(path)
	}
	for _, root := range g.snapshot.Stamped() {
		g.watcher.Tree(root)
	}
}

// widen adds to the Policy's routes, if open can serve them.
func (g *guards) widen(more policy.Net, open func(plan.Routes, policy.Net) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	wider := g.job.policy
	wider.Net.AllowHosts = union(wider.Net.AllowHosts, more.AllowHosts)
	wider.Net.Publish, wider.Net.Forward = union(wider.Net.Publish, more.Publish), union(wider.Net.Forward, more.Forward)
	fresh, _, err := g.resolve(wider)
	if err == nil {
		err = open(fresh.Routes, wider.Net)
	}
	if err == nil {
		g.job.policy, g.stale = wider, true
	}
	return err
}

func union[T comparable](list, more []T) []T {
	all, seen := []T{}, map[T]bool{}
	for _, item := range slices.Concat(list, more) {
		if !seen[item] {
			all, seen[item] = append(all, item), true
		}
	}
	return all
}
