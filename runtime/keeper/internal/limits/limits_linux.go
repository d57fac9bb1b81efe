package limits

import (
	"fmt"
	"slices"

	"github.com/opencontainers/cgroups"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/cgroup"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// defaultPids caps the processes and threads of a sandbox that has no limit on them. It is a quarter of the
// kernel's smallest default for pid_max.
const defaultPids = 8192

// Limits is what Apply put in place.
type Limits struct {
	group        *cgroup.Group
	hasPids      bool
	callerIsRoot bool
	// ByRlimit asks nsinit to count the processes itself.
	ByRlimit bool
	// DefaultPids is the cap that nsinit is to give commands, or 0.
	DefaultPids uint64
	// Unenforced names each limit that this host cannot enforce, and why.
	Unenforced []private.UnenforcedLimit
}

// Prepare takes the limits on memory, processes and CPU time from asked. It must come before PID 1 starts.
func Prepare(asked *cgroups.Resources, caller private.Caller) *Limits {
	limits := private.Limits{
		Memory: asked.Memory, MemoryAndSwap: asked.MemorySwap, CPUQuota: asked.CpuQuota, CPUPeriod: asked.CpuPeriod,
	}
	if asked.PidsLimit != nil && *asked.PidsLimit > 0 {
		limits.Pids = *asked.PidsLimit + private.InitThreads
	}
	return &Limits{group: cgroup.Prepare(limits, caller), hasPids: limits.Pids > 0, callerIsRoot: caller.UID == 0}
}

// Apply puts the sandbox's PID 1 under the limits.
func (l *Limits) Apply(pid int) {
	if l.group.IsNeeded() {
		// The keeper made the hierarchy read-only for libcontainer. If this fails, so does Apply below.
		writable := &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
		_ = unix.MountSetattr(unix.AT_FDCWD, cgroup.Root, unix.AT_RECURSIVE, writable)
	}
	l.Unenforced = l.group.Apply(pid)
	if l.callerIsRoot || !rlimitIsPerNamespace() {
		return
	}
	if !l.hasPids {
		l.DefaultPids = defaultPids
	}
	isPids := func(limit private.UnenforcedLimit) bool { return limit.Flag == "--pids" }
	l.ByRlimit = slices.ContainsFunc(l.Unenforced, isPids)
	l.Unenforced = slices.DeleteFunc(l.Unenforced, isPids)
}

// rlimitIsPerNamespace reports whether RLIMIT_NPROC counts the processes of each user namespace
// apart, as it does from Linux 5.14. That limit never applies to root.
func rlimitIsPerNamespace() bool {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) != nil {
		return false
	}
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 14)
}

// Cgroup returns the directories of the sandbox's cgroup, if it has one.
func (l *Limits) Cgroup() cgroup.Dirs { return l.group.Dirs }

// InScope reports whether the cgroup lies in a scope of systemd's.
func (l *Limits) InScope() bool { return l.group.InScope }
