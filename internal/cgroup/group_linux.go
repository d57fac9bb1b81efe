package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// Root is where the hierarchies are mounted.
const Root = "/sys/fs/cgroup"

// NoProcess has Apply leave the cgroup empty.
const NoProcess = -1

const remedy = "it needs a cgroup, which root has, and which a user's systemd delegates on cgroup v2"

// A Group is a sandbox's cgroup. It is not made unless a limit is asked for.
type Group struct {
	// Dirs has a directory for each hierarchy, after Apply.
	Dirs Dirs
	// InScope says that systemd removes the cgroup if this process dies. No other process may then do so:
	// systemd could miss a directory that goes while it walks the scope, and leave the rest.
	InScope bool

	parts map[string]cgroups.Resources
	// scopeErr says why systemd gave no scope.
	scopeErr error
}

// Prepare finds a place for a cgroup with these limits. For an ordinary user it moves this process into a new
// scope of their systemd, if there is one. It must come before this process starts the one to be limited.
func Prepare(limits private.Limits, caller private.Caller) *Group {
	g := &Group{parts: byFlag(limits)}
	if len(g.parts) > 0 && caller.UID != 0 {
		g.scopeErr = enterScope(caller)
		g.InScope = g.scopeErr == nil
	}
	return g
}

func byFlag(limits private.Limits) map[string]cgroups.Resources {
	parts := map[string]cgroups.Resources{}
	if limits.Memory > 0 {
		parts["--memory"] = cgroups.Resources{Memory: limits.Memory, MemorySwap: limits.MemoryAndSwap}
	}
	if limits.CPUQuota > 0 {
		parts["--cpus"] = cgroups.Resources{CpuQuota: limits.CPUQuota, CpuPeriod: limits.CPUPeriod}
	}
	if limits.Pids > 0 {
		parts["--pids"] = cgroups.Resources{PidsLimit: &limits.Pids}
	}
	return parts
}

// IsNeeded reports whether any limit was asked for.
func (g *Group) IsNeeded() bool { return len(g.parts) > 0 }

// Apply makes the cgroup, moves a process into it, and sets the limits. It returns those that it could not set.
// On cgroup v2 the new cgroup lies beside this process's own, and on v1 beneath it.
func (g *Group) Apply(pid int) (unenforced []private.UnenforcedLimit) {
	if !g.IsNeeded() {
		return nil
	}
	made, makeErr := g.create(pid)
	if makeErr != nil && g.scopeErr != nil {
		makeErr = fmt.Errorf("%w; %w", g.scopeErr, makeErr)
	}
	// They are set one at a time, since a host may delegate only some controllers.
	for _, flag := range slices.Sorted(maps.Keys(g.parts)) {
		err := makeErr
		if err == nil {
			err = set(made, g.parts[flag])
		}
		if err != nil {
			why := fmt.Sprintf("%s (%v)", remedy, err)
			unenforced = append(unenforced, private.UnenforcedLimit{Flag: flag, Why: why})
		}
	}
	return unenforced
}

func newName() string { return "cordon-" + rand.Text()[:10] }

func (g *Group) create(pid int) (cgroups.Manager, error) {
	made, err := manager.New(&cgroups.Cgroup{Name: newName(), Resources: &cgroups.Resources{SkipDevices: true}})
	if err != nil {
		return nil, err
	}
	err = made.Apply(pid)
	// A failure may leave some of them made.
	g.Dirs = slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(made.GetPaths()))), func(dir string) bool {
		return unix.Access(dir, unix.W_OK) != nil
	})
	return made, err
}

func set(made cgroups.Manager, part cgroups.Resources) error {
	part.SkipDevices = true
	err := made.Set(&part)
	if err != nil && part.MemorySwap != 0 && !hasSwap() {
		part.MemorySwap = 0 // This kernel does not count swap, and has none.
		err = made.Set(&part)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its controller is not delegated: %w", err)
	}
	return err
}

func hasSwap() bool {
	var info unix.Sysinfo_t
	return unix.Sysinfo(&info) != nil || info.Totalswap > 0
}

// Dirs are the directories of one cgroup. With them, another process can take over from the one that made it.
type Dirs []string

// OpenProcs opens each cgroup.procs. A process joins the cgroup by writing "0" to all of them.
func (d Dirs) OpenProcs() (files []*os.File, err error) {
	for _, dir := range d {
		file, err := os.OpenFile(dir+"/cgroup.procs", os.O_WRONLY, 0)
		if err != nil {
			return files, err
		}
		files = append(files, file)
	}
	return files, nil
}

// OOMKills counts the processes that the memory limit has killed. Without the memory controller it gives 0.
func (d Dirs) OOMKills() uint64 {
	for _, dir := range d {
		for _, name := range []string{"memory.events", "memory.oom_control"} {
			text, _ := os.ReadFile(dir + "/" + name) // Each version of cgroups has one of the two.
			_, rest, found := strings.Cut(string(text), "\noom_kill ")
			if found {
				count, _, _ := strings.Cut(rest, "\n")
				kills, _ := strconv.ParseUint(count, 10, 64)
				return kills
			}
		}
	}
	return 0
}

// Remove removes the cgroup, and any beneath it. It retries while its processes die.
func (d Dirs) Remove() (failures error) {
	deadline := time.Now().Add(5 * time.Second)
	for _, dir := range d {
		err := cgroups.RemovePath(dir)
		for errors.Is(err, unix.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
			err = cgroups.RemovePath(dir)
		}
		if err != nil {
			failures = fmt.Errorf("remove the cgroup: %w", err)
		}
	}
	return failures
}
