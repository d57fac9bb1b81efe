package limits

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

const remedy = "it needs a cgroup, which root has, and which `systemd-run --user --scope cordon ...` delegates"

// Limits is what Apply put in place.
type Limits struct {
	cgroup cgroups.Manager
	// ByRlimit asks nsinit to count the processes itself.
	ByRlimit bool
	// Unenforced names each limit that this host cannot enforce, and why.
	Unenforced []private.UnenforcedLimit
}

// Apply puts the sandbox's PID 1 under the limits on memory, processes and CPU time in asked.
func Apply(asked cgroups.Resources, pid int, callerIsRoot bool) *Limits {
	l := &Limits{}
	parts := map[string]cgroups.Resources{}
	if asked.Memory > 0 {
		parts["--memory"] = cgroups.Resources{Memory: asked.Memory, MemorySwap: asked.MemorySwap}
	}
	if asked.CpuQuota > 0 {
		parts["--cpus"] = cgroups.Resources{CpuQuota: asked.CpuQuota, CpuPeriod: asked.CpuPeriod}
	}
	if asked.PidsLimit != nil && *asked.PidsLimit > 0 {
		parts["--pids"] = cgroups.Resources{PidsLimit: new(*asked.PidsLimit + private.InitThreads)}
	}
	if len(parts) == 0 {
		return l
	}
	joinErr := l.join(pid)
	// They are set one at a time, since a host may delegate only some controllers.
	for _, flag := range slices.Sorted(maps.Keys(parts)) {
		err := joinErr
		if err == nil {
			err = l.set(parts[flag])
		}
		switch {
		case err == nil:
		case flag == "--pids" && !callerIsRoot && rlimitIsPerNamespace():
			l.ByRlimit = true
		default:
			why := fmt.Sprintf("%s (%v)", remedy, err)
			l.Unenforced = append(l.Unenforced, private.UnenforcedLimit{Flag: flag, Why: why})
		}
	}
	return l
}

// join makes a cgroup and moves a process into it.
func (l *Limits) join(pid int) error {
	// The keeper made the hierarchy read-only for libcontainer. If this fails, so does Apply below.
	writable := &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
	_ = unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, writable)
	cgroup, err := manager.New(&cgroups.Cgroup{
		Name:      "cordon-" + rand.Text()[:10],
		Resources: &cgroups.Resources{SkipDevices: true},
	})
	if err != nil {
		return err
	}
	l.cgroup = cgroup
	return cgroup.Apply(pid)
}

func (l *Limits) set(part cgroups.Resources) error {
	part.SkipDevices = true
	err := l.cgroup.Set(&part)
	if err != nil && part.MemorySwap != 0 && !hasSwap() {
		part.MemorySwap = 0 // This kernel does not count swap, and has none.
		err = l.cgroup.Set(&part)
	}
	return err
}

func hasSwap() bool {
	var info unix.Sysinfo_t
	return unix.Sysinfo(&info) != nil || info.Totalswap > 0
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

// Cgroups lists the directories that Release removes.
func (l *Limits) Cgroups() []string {
	if l.cgroup == nil {
		return nil
	}
	return slices.Collect(maps.Values(l.cgroup.GetPaths()))
}

// OOMKills counts the processes that the memory limit has killed.
func (l *Limits) OOMKills() (kills uint64) {
	if l.cgroup != nil {
		kills, _ = l.cgroup.OOMKillCount() // It has no count without the memory controller.
	}
	return kills
}

// Release removes the cgroup.
func (l *Limits) Release() error {
	if l.cgroup == nil {
		return nil
	}
	if err := l.cgroup.Destroy(); err != nil && l.cgroup.Exists() {
		return fmt.Errorf("remove the cgroup: %w", err)
	}
	return nil
}
