package files

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
	"github.com/cordon-sandbox/cordon/internal/workspace/layer"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// Sandbox describes the sandbox whose calls are performed.
type Sandbox struct {
	// Plan returns the Plan that is in force.
	Plan func() *plan.Plan
	// Layer takes the writes to settings and to git's config, if the Plan is Mediated.
	Layer *layer.Layer
	// Repository describes the owner of the git config at a path.
	Repository func(config string) gitconfig.Repository
	// Release takes the guards at and beneath a path, which the command has removed, out of the Plan.
	Release func(path string) error
	// ClaimDir, if set, reports whether a directory was made ahead for the command, whose mkdir is then to succeed.
	ClaimDir func(path string) bool
	// Show mounts a file of the host's on a path, read-only. It is nil in a sandbox without mounts.
	Show func(path, file string) error
	// Landlock describes a sandbox without mounts, and is nil for any other.
	Landlock *Landlock
	// Umask is this process's own.
	Umask uint32
}

// A mediator handles one call at a time.
type mediator struct {
	Sandbox
	// proc and ownFDs are this process's /proc and /proc/self/fd. root is the sandbox's, once a call has needed it.
	proc, ownFDs, root *os.File
	rules              *rules
	// configs holds, for each git config that the command has written, the host's text from before.
	configs map[string]string
	// texts holds the host's path for that of each file in memory which stands for one.
	texts      map[string]string
	umasks     umasks
	takeThread func() error
}

// Handler returns the handler for a sandbox's calls on files. It comes before any that only observes.
func Handler(sandbox Sandbox) (notify.Handler, error) {
	m := &mediator{Sandbox: sandbox, configs: map[string]string{}, texts: map[string]string{}}
	var procErr, ownErr error
	m.proc, procErr = os.OpenFile("/proc", unix.O_PATH|unix.O_DIRECTORY, 0)
	m.ownFDs, ownErr = os.OpenFile("/proc/self/fd", unix.O_PATH|unix.O_DIRECTORY, 0)
	m.takeThread = sync.OnceValue(sandbox.Landlock.dropCapabilities)
	return notify.Handler{Calls: slices.Sorted(maps.Keys(calls)), Handle: m.handle}, errors.Join(procErr, ownErr)
}

func (m *mediator) handle(call notify.Call) notify.Answer {
	if err := m.takeThread(); err != nil {
		return notify.Result(err)
	}
	if p := m.Plan(); m.rules == nil || m.rules.plan != p {
		m.rules = newRules(p)
	}
	r := &request{mediator: m, call: call, rootFD: -1}
	defer r.close()
	return calls[call.Name](r)
}

// A zone says how a path may be changed.
type zone int

const (
	// readOnly paths are refused by the sandbox's walls.
	readOnly zone = iota
	// guarded paths are read-only although they lie in a writable directory.
	guarded
	// settings are guarded, and their writes go to the Layer.
	settings
	// granted paths are writable for the command itself.
	granted
	// performed paths are writable only through the mediator.
	performed
	// shared is an entry of a temporary directory that the sandbox shares with the host.
	shared
)

func (z zone) isWritable() bool { return z == granted || z == performed }

func (m *mediator) zoneOf(path string) zone {
	if z, isOwn := m.Landlock.ownZone(m.rules.plan, path); isOwn {
		return z
	}
	p := m.rules.plan
	rule := p.Rules.At(path)
	_, inKernelDir := plan.KernelDir(path)
	switch {
	case path == "", inKernelDir:
		return readOnly
	case rule.Kind == plan.KindSettings:
		return settings
	case m.Landlock == nil && rule.Access.Writable() && rule.Access != plan.Write:
		return granted
	case p.Restricts(rule), m.isSetAside(path):
		return guarded
	case !rule.Access.Writable(), rule.Access != plan.Write && !p.Rules.InWritable(path):
		return readOnly
	case m.Landlock == nil || m.Landlock.grants(path):
		return granted
	default:
		return performed
	}
}

func (m *mediator) isSetAside(path string) bool {
	holdsPath := func(absent string) bool { return paths.Within(path, absent) }
	return slices.ContainsFunc(m.rules.plan.Watch.SetAside, holdsPath)
}

// entryZone is the zone for making or removing the name path, which takes a writable directory too.
func (m *mediator) entryZone(path string) zone {
	z := m.zoneOf(path)
	if z.isWritable() && !m.zoneOf(paths.Parent(path)).isWritable() {
		return readOnly
	}
	return z
}

// refuse fails a call as the sandbox's walls would. A guard's mount may be missing for a moment.
func (m *mediator) refuse() notify.Answer {
	if m.Landlock != nil {
		return notify.Refuse(unix.EACCES)
	}
	return notify.Refuse(unix.EROFS)
}
