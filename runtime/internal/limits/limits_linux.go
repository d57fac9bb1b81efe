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
	// Unenforced names each limit that could not be had, and why.
	Unenforced []private.UnenforcedLimit
}

// Apply puts PID 1 under the limits on memory, processes and CPU time in asked.
// isRoot says whether the caller is.
func Apply(asked cgroups.Resources, pid int, isRoot bool) *Limits {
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
	// One at a time, since a host may delegate some controllers only.
	for _, flag := range slices.Sorted(maps.Keys(parts)) {
		err := joinErr
		if err == nil {
			err = l.set(parts[flag])
		}
		if err != nil && flag == "--pids" && !isRoot && countsPerNamespace() {
			l.ByRlimit = true
		} else if err != nil {
			l.Unenforced = append(l.Unenforced, private.UnenforcedLimit{Flag: flag, Why: fmt.Sprintf("%s (%v)", remedy, err)})
		}
	}
	return l
}

func (l *Limits) join(pid int) error {
	// The caller's own cgroups were made read-only for libcontainer's sake.
	_ = unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	cgroup, err := manager.New(&cgroups.Cgroup{Name: "cordon-" + rand.Text()[:10], Resources: &cgroups.Resources{SkipDevices: true}})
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
		part.MemorySwap = 0 // this kernel does not count swap, and has none
		err = l.cgroup.Set(&part)
	}
	return err
}

func hasSwap() bool {
	var info unix.Sysinfo_t
	return unix.Sysinfo(&info) != nil || info.Totalswap > 0
}

// countsPerNamespace reports whether RLIMIT_NPROC does, as from Linux 5.14. It
// never binds root.
func countsPerNamespace() bool {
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
		kills, _ = l.cgroup.OOMKillCount() // it has no count without the memory controller
	}
	return kills
}

// Release removes the cgroup, and returns the last count of OOMKills.
func (l *Limits) Release() (oomKills uint64, err error) {
	if l.cgroup == nil {
		return 0, nil
	}
	kills := l.OOMKills()
	if err := l.cgroup.Destroy(); err != nil && l.cgroup.Exists() {
		return kills, fmt.Errorf("remove the cgroup: %w", err)
	}
	return kills, nil
}
