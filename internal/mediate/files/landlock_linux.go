package files

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/mediate/processes"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// Landlock describes a sandbox that has no mounts. The unexported methods take a nil one for any other sandbox.
type Landlock struct {
	// Granted are the writable paths of the Plan that Landlock lets the command write. It refuses all the others.
	Granted []string
	// Own are the rules for the sandbox's private directory and its home, which come before the Plan's.
	Own plan.Rules
	// TrapsReads says that the listener gets every open of a file.
	TrapsReads bool
	// ActsAsOwner says that root keeps its powers over other users' files.
	ActsAsOwner bool
	Processes   processes.Tree
	// Temp is the sandbox's part of the shared temporary directories.
	Temp *Temp
	// Excluded returns the lines to add to the exclude file of git at a path, if it is one.
	Excluded func(path string) []string

	// terminals holds, by path, a handle on each terminal that the command has opened.
	terminals map[string]*os.File

	mu sync.Mutex
	// inputs are the files that the command has as its streams, and may open again.
	inputs []inode
}

type inode struct{ device, number uint64 }

func inodeOf(stat *unix.Stat_t) inode { return inode{device: stat.Dev, number: stat.Ino} }

// AllowStreams lets the command open its standard streams again for reading, as opening /dev/stdin does.
func (l *Landlock) AllowStreams(streams []*os.File) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, stream := range streams {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(stream.Fd(), unix.F_GETFL, 0)
		isReadable := err == nil && flags&unix.O_ACCMODE != unix.O_WRONLY && flags&unix.O_PATH == 0
		if isReadable && unix.Fstat(int(stream.Fd()), &stat) == nil {
			l.inputs = append(l.inputs, inodeOf(&stat))
		}
	}
}

func (l *Landlock) isInput(p *place) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return p.viaDescriptor && slices.Contains(l.inputs, inodeOf(&p.stat))
}

// dropCapabilities leaves the calling thread no more power over files than the command has.
func (l *Landlock) dropCapabilities() error {
	if l == nil {
		return nil
	}
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(header, &sets[0]); err != nil {
		return err
	}
	kept := uint32(1 << unix.CAP_SYS_PTRACE) // Yama may ask for it before memory is read.
	if l.ActsAsOwner {
		kept |= 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER
	}
	sets[0].Effective &= kept
	sets[1].Effective = 0
	return unix.Capset(header, &sets[0])
}

func (l *Landlock) grants(path string) bool {
	return slices.ContainsFunc(l.Granted, func(dir string) bool { return paths.Within(path, dir) })
}

// ownZone returns the zone of a path that the Plan's rules do not decide.
func (l *Landlock) ownZone(p *plan.Plan, path string) (_ zone, isOwn bool) {
	if l == nil {
		return readOnly, false
	}
	if l.isInOwn(path) {
		return granted, true
	}
	return l.Temp.zoneOf(p, path)
}

// isInOwn reports whether path lies in the sandbox's private directory, or in its home.
func (l *Landlock) isInOwn(path string) bool {
	holds := func(rule plan.Rule) bool { return paths.Within(path, rule.Path) && rule.Access == plan.Write }
	return slices.ContainsFunc(l.Own, holds)
}

// hides reports whether no open for reading may continue, since Landlock would let it reach a hidden file.
func (m *mediator) hides() bool { return m.Landlock != nil && m.Landlock.TrapsReads && m.rules.hides }

// processIn returns the id of the process in whose directory of /proc a path lies, and the name of its entry there.
func processIn(path string) (pid int, name string, found bool) {
	rest, inProc := strings.CutPrefix(path, "/proc/")
	first, rest, _ := strings.Cut(rest, "/")
	pid, err := strconv.Atoi(first)
	if inThread, isThreads := strings.CutPrefix(rest, "task/"); isThreads {
		_, rest, _ = strings.Cut(inThread, "/")
	}
	name, _, _ = strings.Cut(rest, "/")
	return pid, name, inProc && err == nil
}

// isOfSandbox reports whether a path in /proc belongs to one of the sandbox's processes.
func (r *request) isOfSandbox(path string) bool {
	pid, _, found := processIn(path)
	return found && (pid == r.call.PID || r.Landlock.Processes.Has(pid))
}
