package supervisor

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/filewatch"
	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/internal/workspace/hold"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// trustFor is how long a Plan is believed while its sources are quiet. The watch on them
	// then ends, since a user may have only 128 inotify instances.
	trustFor = 10 * time.Second
	// maxDirs bounds the working directories that are remembered.
	maxDirs = 256
)

// guards keep a named sandbox as strict as a fresh one would be. Before and after each command,
// they resolve its Policy again if that could give another Plan, and add the new restrictions.
type guards struct {
	sandbox backend.Sandbox
	shared  backend.Shareable
	backend plan.Backend
	// roots are the writable directories, as they were when they were mounted.
	roots map[string]os.FileInfo
	// plan is the Instance's. It changes only under mu.
	plan *atomic.Pointer[plan.Plan]

	// points holds what the commands leave. It is nil if nothing is held.
	points *restorePoints

	mu     sync.Mutex
	inputs input.Input
	glance hold.Glance
	// watcher is nil, or stale is set, when the Plan must be resolved again.
	watcher *filewatch.Watcher
	stale   bool
	expiry  *time.Timer
	// dirs holds the real paths of the commands' working directories.
	dirs map[string]bool
	// commands counts those that have entered and not left.
	commands int
	// mayHaveWritten says that a process may have changed the host's files since the glance.
	mayHaveWritten bool
	oomKills       uint64
	// gaps are the restrictions that the sandbox could not take on.
	gaps []string
	// notices wait for the next command's report.
	notices []report.Notice
}

// An entry is the state of the guards as one command found it.
type entry struct {
	plan *plan.Plan
	// dir is the real path of the command's working directory.
	dir      string
	gaps     []string
	notices  []report.Notice
	oomKills uint64
}

// newGuards takes a sandbox that is Shareable.
func newGuards(
	sandbox backend.Sandbox, name plan.Backend, inputs input.Input, current *atomic.Pointer[plan.Plan],
) (*guards, error) {
	p := current.Load()
	// Later Plans must have the same workspace, and begin no second review.
	inputs.Policy.Files.Workspace = p.Workspace
	inputs.Policy.Files.Review = nil
	g := &guards{
		sandbox: sandbox,
		shared:  sandbox.(backend.Shareable),
		backend: name,
		roots:   map[string]os.FileInfo{},
		plan:    current,
		inputs:  inputs,
		dirs:    map[string]bool{},
	}
	var err error
	for _, root := range p.Watch.Roots {
		if g.roots[root], err = os.Stat(root); err != nil {
			return nil, err
		}
	}
	if err := g.tighten(p, plan.Tightening{}); err != nil {
		return nil, err
	}
	g.glance = hold.TakeGlance(p, hold.Glance{})
	g.expiry = time.AfterFunc(trustFor, g.expire)
	return g, nil
}

// enter brings the guards up to date for a command that starts in dir. Unless it fails, leave must follow.
func (g *guards) enter(dir string) (entry, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	realDir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		realDir = filepath.Clean(dir) // It may exist only inside.
	}
	if !g.dirs[realDir] {
		if len(g.dirs) == maxDirs {
			clear(g.dirs)
		}
		g.dirs[realDir] = true
		g.stale = true
	}
	// A glob may have come to match where no watch would show it.
	g.stale = g.stale || g.plan.Load().HasGlobs()
	if err := g.refresh(); err != nil {
		return entry{}, err
	}
	p := g.plan.Load()
	g.commands++
	g.withHolder(func(h *hold.Holder) { h.EndPause(fileClock()) })
	g.mayHaveWritten = len(p.Reviewed) == 0
	return entry{plan: p, dir: realDir, gaps: g.gaps, notices: g.takeNotices(), oomKills: g.oomKills}, nil
}

// leave returns what has happened since a command entered.
func (g *guards) leave(e entry) backend.Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	empty := g.shared.Empty()
	err := g.refresh() // If it fails, it fails again for the next command, which is refused.
	g.commands--
	if g.commands == 0 && empty && err == nil {
		g.mayHaveWritten = false
		g.withHolder((*hold.Holder).BeginPause)
	}
	// A count that cannot be read is zero, and the difference must not wrap.
	return backend.Status{Notices: g.takeNotices(), OOMKills: max(g.oomKills, e.oomKills) - e.oomKills}
}

func (g *guards) withHolder(use func(*hold.Holder)) {
	if g.points == nil {
		return
	}
	g.points.mu.Lock()
	defer g.points.mu.Unlock()
	use(g.points.holder)
}

// fileClock returns the earliest time that the kernel can give a file from now on.
func fileClock() time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // Every kernel has this clock.
	return time.Unix(now.Unix())
}

func (g *guards) takeNotices() []report.Notice {
	notices := g.notices
	g.notices = nil
	return notices
}

// knownKills counts the kills by the limit on memory that the sandbox is known to have outlived.
func (g *guards) knownKills() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.oomKills
}

// close returns the notices that are still waiting.
func (g *guards) close() []report.Notice {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.expiry.Stop()
	return g.takeNotices()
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

// refresh resolves the Plan again, unless none of its sources has changed.
func (g *guards) refresh() error {
	if !g.stale && g.watcher != nil && !g.watcher.Changed() {
		return g.countKills()
	}
	logrus.Debug("checking the guards")
	if g.watcher == nil {
		g.watcher = filewatch.New()
	}
	g.expiry.Reset(trustFor)
	g.watcher.Reset(g.watchSources)
	g.stale = true
	fresh, complete, err := g.resolveAndHold()
	if err != nil {
		return err
	}
	if err := g.tighten(g.plan.Load().Tighten(fresh)); err != nil {
		return err
	}
	g.stale = !complete
	g.watchSources()
	return nil
}

// resolveAndHold is resolve, after what the commands have left in the usual places is held. Otherwise that
// would get a guard, as if it were the user's.
func (g *guards) resolveAndHold() (fresh *plan.Plan, complete bool, err error) {
	fresh, complete, err = g.resolve(g.inputs.Policy)
	if err == nil {
		earlier := g.glance
		if g.glance = hold.TakeGlance(fresh, earlier); !g.glance.Differs(earlier) {
			return fresh, complete, nil
		}
	}
	// Even a change from a pause is looked at, so that it is known for the user's before a command starts.
	if g.points == nil {
		return fresh, complete, err
	}
	g.points.inspect()
	// The glance stays the one from before, so that it hides nothing that was written since.
	return g.resolve(g.inputs.Policy)
}

func (g *guards) countKills() error {
	if g.plan.Load().Limits.Memory == 0 {
		return nil
	}
	status, err := g.shared.Status()
	if err != nil {
		return report.WithCode(report.CodeGuardLost, err)
	}
	g.keep(status)
	return nil
}

// resolve returns the Plan that a fresh sandbox would get. It leaves unguarded the repositories
// that git is still cloning, which a guard on their config would break; complete is false then.
func (g *guards) resolve(asked policy.Policy) (fresh *plan.Plan, complete bool, err error) {
	if err := g.checkRoots(); err != nil {
		return nil, false, err
	}
	inputs := g.inputs
	inputs.Policy = asked
	inputs.Options.CommandDirs = slices.Collect(maps.Keys(g.dirs))
	if _, err := os.Stat(inputs.Host.Dir); err != nil {
		inputs.Host.Dir = g.plan.Load().Workspace
	}
	inputs.Host.CallerDir = inputs.Host.Dir
	if fresh, err = inputs.Resolve(); err != nil {
		return nil, false, err
	}
	cloning := g.beingCloned(fresh)
	if len(cloning) > 0 {
		unguarded := fresh.Watch.Unguarded
		inputs.Policy.Files.Unguard = slices.Concat(asked.Files.Unguard, cloning)
		if fresh, err = inputs.Resolve(); err != nil {
			return nil, false, err
		}
		fresh.Watch.Unguarded = unguarded // Their hooks are still to be held.
	}
	_, err = backend.Check(g.backend, fresh)
	return fresh, len(cloning) == 0, err
}

// checkRoots fails if a writable directory is no longer the one that the sandbox has mounted.
func (g *guards) checkRoots() error {
	for root, mounted := range g.roots {
		if now, err := os.Stat(root); err != nil || !os.SameFile(now, mounted) {
			return report.WithCode(report.CodeGuardLost, fmt.Errorf(
				"%s was removed or replaced on the host; take the sandbox down, and bring it up again", root))
		}
	}
	return nil
}

// beingCloned returns the new git directories that have no index yet, while git runs in the sandbox.
func (g *guards) beingCloned(fresh *plan.Plan) []string {
	if !g.mayHaveWritten {
		return nil
	}
	known := g.plan.Load().Watch.GitDirs
	unfinished := slices.DeleteFunc(slices.Clone(fresh.Watch.GitDirs), func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, "index"))
		return err == nil || slices.Contains(known, dir)
	})
	if len(unfinished) == 0 || !gitRuns() {
		return nil
	}
	return unfinished
}

// gitRuns reports whether git runs in this process's sandbox.
func gitRuns() bool {
	return len(orphans.Find(func(name string, _ bool) bool { return name == "git" })) > 0
}

// tighten puts next in force. t is the way to it from the Plan before.
func (g *guards) tighten(next *plan.Plan, t plan.Tightening) error {
	status, err := g.shared.Tighten(next, t)
	if err != nil {
		return report.WithCode(report.CodeGuardLost, err)
	}
	g.plan.Store(next)
	g.keep(status)
	return nil
}

func (g *guards) keep(status backend.Status) {
	g.oomKills = status.OOMKills
	g.notices = append(g.notices, status.Notices...)
	g.gaps = slices.Concat(g.gaps, backend.Lines(status.Gaps))
}

// watchSources watches the files that the Plan and the glance were made from.
func (g *guards) watchSources() {
	sources := g.plan.Load().Sources()
	sought := append([]string{".git", "HEAD", "config"}, defaults.ProjectCredentialFiles...)
	for _, dir := range sources.Searched {
		g.watcher.Subdirs(dir, sought...)
	}
	for _, dir := range sources.Listed {
		g.watcher.Entries(dir)
	}
	for _, path := range sources.Paths {
		g.watcher.Path(path)
	}
	trees, entries := g.glance.Sources()
	for _, root := range trees {
		g.watcher.Tree(root)
	}
	for _, path := range entries {
		g.watcher.Path(path)
	}
}

func (g *guards) policy() policy.Policy {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.inputs.Policy
}

// widen lets change replace the Policy, while no command enters or leaves.
func (g *guards) widen(change func(*policy.Policy, resolveFunc) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stale = true
	return change(&g.inputs.Policy, func(asked policy.Policy) (*plan.Plan, error) {
		fresh, _, err := g.resolve(asked)
		return fresh, err
	})
}
