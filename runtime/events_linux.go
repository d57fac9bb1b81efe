//go:build cgo

package runtime

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/intelrdt"
	"github.com/opencontainers/runc/types"
	"github.com/sirupsen/logrus"
)

// WriteStats writes the container's use of resources, as one line of JSON in
// runc's format.
func (r Runtime) WriteStats(out io.Writer, id string) error {
	container, err := r.loadLive(id)
	if err != nil {
		return err
	}
	event, err := statsEvent(container)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(event)
}

// WriteEvents writes such a line at each interval, and one for each
// out-of-memory kill, until the container's cgroup is empty or gone.
func (r Runtime) WriteEvents(out io.Writer, id string, interval time.Duration) error {
	container, err := r.loadLive(id)
	if err != nil {
		return err
	}
	kills, err := container.NotifyOOM()
	if err != nil {
		return aboutID(id, err)
	}
	encoder := json.NewEncoder(out)
	ticks := time.Tick(interval)
	for {
		event := types.Event{Type: "oom", ID: id}
		select {
		case _, open := <-kills:
			if !open {
				return nil
			}
		case <-ticks:
			// Cgroup v2 reports an empty cgroup late, and not at all if the cgroup is removed first.
			if _, _, err := r.loadStatus(id); errors.Is(err, libcontainer.ErrNotExist) {
				return nil
			}
			if event, err = statsEvent(container); err != nil {
				logrus.Warn(err)
				continue
			}
		}
		if err := encoder.Encode(event); err != nil {
			return err
		}
	}
}

// loadLive refuses a container that has stopped.
func (r Runtime) loadLive(id string) (*libcontainer.Container, error) {
	container, status, err := r.loadStatus(id)
	if err == nil && status == libcontainer.Stopped {
		err = fmt.Errorf("%s: %w", id, ErrNotRunning)
	}
	return container, err
}

func statsEvent(container *libcontainer.Container) (types.Event, error) {
	measured, err := container.Stats()
	if err != nil {
		return types.Event{}, aboutID(container.ID(), err)
	}
	group := measured.CgroupStats
	stats := types.Stats{
		CPU:      cpuStats(group.CpuStats),
		CPUSet:   types.CPUSet(group.CPUSetStats),
		Memory:   memoryStats(group.MemoryStats),
		Pids:     types.Pids{Current: group.PidsStats.Current, Limit: group.PidsStats.Limit},
		Blkio:    blockStats(group.BlkioStats),
		Hugetlb:  map[string]types.Hugetlb{},
		IntelRdt: rdtStats(orZero(measured.IntelRdtStats)),
	}
	for size, pages := range group.HugetlbStats {
		stats.Hugetlb[size] = types.Hugetlb{Usage: pages.Usage, Max: pages.MaxUsage, Failcnt: pages.Failcnt}
	}
	return types.Event{Type: "stats", ID: container.ID(), Data: stats}, nil
}

func cpuStats(s cgroups.CpuStats) types.Cpu {
	used, throttled := s.CpuUsage, s.ThrottlingData
	return types.Cpu{
		Usage: types.CpuUsage{
			Total:        used.TotalUsage,
			Kernel:       used.UsageInKernelmode,
			User:         used.UsageInUsermode,
			Percpu:       used.PercpuUsage,
			PercpuKernel: used.PercpuUsageInKernelmode,
			PercpuUser:   used.PercpuUsageInUsermode,
		},
		Throttling: types.Throttling{
			Periods:          throttled.Periods,
			ThrottledPeriods: throttled.ThrottledPeriods,
			ThrottledTime:    throttled.ThrottledTime,
		},
		PSI: s.PSI,
	}
}

func memoryStats(s cgroups.MemoryStats) types.Memory {
	entry := func(d cgroups.MemoryData) types.MemoryEntry {
		return types.MemoryEntry{Usage: d.Usage, Max: d.MaxUsage, Limit: d.Limit, Failcnt: d.Failcnt}
	}
	return types.Memory{
		Usage: entry(s.Usage), Swap: entry(s.SwapUsage),
		Kernel: entry(s.KernelUsage), KernelTCP: entry(s.KernelTCPUsage),
		Cache: s.Cache, Raw: s.Stats, PSI: s.PSI,
	}
}

func blockStats(s cgroups.BlkioStats) types.Blkio {
	list := func(entries []cgroups.BlkioStatEntry) (converted []types.BlkioEntry) {
		for _, entry := range entries {
			converted = append(converted, types.BlkioEntry(entry))
		}
		return converted
	}
	return types.Blkio{
		IoServiceBytesRecursive: list(s.IoServiceBytesRecursive), IoServicedRecursive: list(s.IoServicedRecursive),
		IoServiceTimeRecursive: list(s.IoServiceTimeRecursive), IoWaitTimeRecursive: list(s.IoWaitTimeRecursive),
		IoQueuedRecursive: list(s.IoQueuedRecursive), IoMergedRecursive: list(s.IoMergedRecursive),
		IoTimeRecursive: list(s.IoTimeRecursive), SectorsRecursive: list(s.SectorsRecursive),
		PSI: s.PSI,
	}
}

func rdtStats(s intelrdt.Stats) types.IntelRdt {
	return types.IntelRdt{
		L3CacheInfo:       (*types.L3CacheInfo)(s.L3CacheInfo),
		L3CacheSchemaRoot: s.L3CacheSchemaRoot, L3CacheSchema: s.L3CacheSchema,
		MemBwInfo: (*types.MemBwInfo)(s.MemBwInfo), MemBwSchemaRoot: s.MemBwSchemaRoot, MemBwSchema: s.MemBwSchema,
		Schemata: s.Schemata, MBMStats: s.MBMStats, CMTStats: s.CMTStats,
	}
}
