//go:build cgo

package runtime

import (
	"cmp"
	"errors"
	"slices"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runc/libcontainer/intelrdt"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
)

// An Update changes a container's limits. What it leaves unset stays as it is.
type Update struct {
	Resources rspec.LinuxResources
	// L3CacheSchema and MemBwSchema are for Intel RDT.
	L3CacheSchema, MemBwSchema string
}

// Update applies u to a container that has not stopped.
func (r Runtime) Update(id string, u Update) error {
	return r.with(id, func(container *libcontainer.Container) error {
		// These are copied, since libcontainer puts the old values back if the new ones fail.
		config := container.Config()
		config.Cgroups = new(*config.Cgroups)
		config.Cgroups.Resources = new(*config.Cgroups.Resources)
		limits := config.Cgroups.Resources

		updateMemory(limits, orZero(u.Resources.Memory))
		updateCPU(limits, orZero(u.Resources.CPU))
		updateBlockIO(limits, orZero(u.Resources.BlockIO))
		limits.PidsLimit = orZero(u.Resources.Pids).Limit
		limits.Unified = u.Resources.Unified
		// Writing the device rules again would undo those that others have added.
		limits.SkipDevices = true
		if err := updateRDT(&config, u); err != nil {
			return err
		}
		return container.Set(config)
	})
}

func orZero[T any](section *T) (value T) {
	assign(&value, section)
	return value
}

// assign leaves target as it is if value is nil.
func assign[T any](target, value *T) {
	if value != nil {
		*target = *value
	}
}

func updateMemory(limits *cgroups.Resources, memory rspec.LinuxMemory) {
	if memory.Kernel != nil || memory.KernelTCP != nil { //nolint:staticcheck // Read only to say that it is ignored.
		logrus.Warn("limits on kernel memory are ignored: Linux has dropped them")
	}
	if orZero(memory.Limit) == -1 {
		limits.MemorySwap = 0 // Lifting the limit on memory lifts the one on memory plus swap.
	}
	assign(&limits.Memory, memory.Limit)
	assign(&limits.MemorySwap, memory.Swap)
	assign(&limits.MemoryReservation, memory.Reservation)
	limits.MemoryCheckBeforeUpdate = orZero(memory.CheckBeforeUpdate)
}

func updateCPU(limits *cgroups.Resources, cpu rspec.LinuxCPU) {
	if cpu.Idle != nil {
		limits.CpuShares, limits.CpuWeight = 0, 0 // An idle cgroup takes no weight.
	}
	if cpu.Shares != nil {
		limits.CpuShares, limits.CpuWeight = *cpu.Shares, cgroups.ConvertCPUSharesToCgroupV2Value(*cpu.Shares)
	}
	// Quota and period are written as a pair, so each keeps the other's old value.
	limits.CpuQuota = cmp.Or(orZero(cpu.Quota), limits.CpuQuota)
	limits.CpuPeriod = cmp.Or(orZero(cpu.Period), limits.CpuPeriod)
	assign(&limits.CpuRtPeriod, cpu.RealtimePeriod)
	assign(&limits.CpuRtRuntime, cpu.RealtimeRuntime)
	limits.CpuBurst = cpu.Burst
	limits.CPUIdle = cpu.Idle
	limits.CpusetCpus, limits.CpusetMems = cpu.Cpus, cpu.Mems
}

func updateBlockIO(limits *cgroups.Resources, io rspec.LinuxBlockIO) {
	assign(&limits.BlkioWeight, io.Weight)
	assign(&limits.BlkioLeafWeight, io.LeafWeight)
	for _, given := range io.WeightDevice {
		weight := cgroups.NewWeightDevice(given.Major, given.Minor, 0, 0)
		var others []*cgroups.WeightDevice
		for _, old := range limits.BlkioWeightDevice {
			if old.BlockIODevice == weight.BlockIODevice {
				*weight = *old
			} else {
				others = append(others, old)
			}
		}
		assign(&weight.Weight, given.Weight)
		assign(&weight.LeafWeight, given.LeafWeight)
		limits.BlkioWeightDevice = slices.Concat(others, []*cgroups.WeightDevice{weight})
	}
	updateThrottles(&limits.BlkioThrottleReadBpsDevice, io.ThrottleReadBpsDevice)
	updateThrottles(&limits.BlkioThrottleWriteBpsDevice, io.ThrottleWriteBpsDevice)
	updateThrottles(&limits.BlkioThrottleReadIOPSDevice, io.ThrottleReadIOPSDevice)
	updateThrottles(&limits.BlkioThrottleWriteIOPSDevice, io.ThrottleWriteIOPSDevice)
}

func updateThrottles(throttles *[]*cgroups.ThrottleDevice, changes []rspec.LinuxThrottleDevice) {
	for _, given := range changes {
		throttle := cgroups.NewThrottleDevice(given.Major, given.Minor, given.Rate)
		*throttles = append(slices.DeleteFunc(slices.Clone(*throttles), func(old *cgroups.ThrottleDevice) bool {
			return old.BlockIODevice == throttle.BlockIODevice
		}), throttle)
	}
}

func updateRDT(config *configs.Config, u Update) error {
	switch {
	case u.L3CacheSchema == "" && u.MemBwSchema == "":
		return nil
	case u.L3CacheSchema != "" && !intelrdt.IsCATEnabled():
		return errors.New("this host lacks Intel RDT's cache allocation")
	case u.MemBwSchema != "" && !intelrdt.IsMBAEnabled():
		return errors.New("this host lacks Intel RDT's memory bandwidth allocation")
	case config.IntelRdt == nil:
		return errors.New("the container was created without linux.intelRdt, so it has no group to change")
	}
	config.IntelRdt = new(*config.IntelRdt)
	config.IntelRdt.L3CacheSchema = cmp.Or(u.L3CacheSchema, config.IntelRdt.L3CacheSchema)
	config.IntelRdt.MemBwSchema = cmp.Or(u.MemBwSchema, config.IntelRdt.MemBwSchema)
	return nil
}
