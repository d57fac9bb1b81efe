//go:build cgo

package oci

import (
	"encoding/json"
	"fmt"

	"github.com/docker/go-units"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

func updateCommand() subcommand {
	var file string
	memory, cpu, pids, disk := &rspec.LinuxMemory{}, &rspec.LinuxCPU{}, &rspec.LinuxPids{}, &rspec.LinuxBlockIO{}
	u := ociruntime.Update{Resources: rspec.LinuxResources{Memory: memory, CPU: cpu, Pids: pids, BlockIO: disk}}
	return idCommand("update", "change a container's limits", func(r ociruntime.Runtime, id string) error {
		if file == "-" {
			file = "/dev/stdin"
		}
		if file != "" {
			resources, err := specs.LoadResources(file)
			if err != nil {
				return err
			}
			u.Resources = *resources
		}
		return r.Update(id, u)
	},
		flags.Text("resources",
			"take the limits from `FILE`, or - for stdin, in the form of linux.resources, and not from flags",
			&file, "r"),
		sizeFlag("memory", "limit memory to `SIZE`, such as 512m; -1 lifts the limit", &memory.Limit),
		sizeFlag("memory-reservation", "reclaim memory down to `SIZE` under pressure", &memory.Reservation),
		sizeFlag("memory-swap", "limit memory plus swap to `SIZE`", &memory.Swap),
		sizeFlag("kernel-memory", "ignored, whatever the `SIZE`", &memory.KernelTCP),
		sizeFlag("kernel-memory-tcp", "ignored, whatever the `SIZE`", &memory.KernelTCP),
		numberFlag("cpu-share", "weigh its CPU time by `N`", &cpu.Shares),
		numberFlag("cpu-quota", "allow `MICROSECONDS` of CPU time in each period", &cpu.Quota),
		numberFlag("cpu-period", "make that period `MICROSECONDS` long", &cpu.Period),
		numberFlag("cpu-burst", "let it save up `MICROSECONDS` of unused quota", &cpu.Burst),
		numberFlag("cpu-rt-runtime", "allow `MICROSECONDS` of real-time scheduling in each period",
			&cpu.RealtimeRuntime),
		numberFlag("cpu-rt-period", "make that period `MICROSECONDS` long", &cpu.RealtimePeriod),
		numberFlag("cpu-idle", "`0|1`: run it only when the CPU is otherwise idle", &cpu.Idle),
		flags.Text("cpuset-cpus", "keep it on the CPUs in `LIST`, such as 0-3", &cpu.Cpus),
		flags.Text("cpuset-mems", "keep it on the memory nodes in `LIST`", &cpu.Mems),
		numberFlag("pids-limit", "allow `N` processes and threads; -1 lifts the limit", &pids.Limit),
		numberFlag("blkio-weight", "weigh its disk time by `N`, from 10 to 1000", &disk.Weight),
		flags.Text("l3-cache-schema", "give its Intel RDT group the cache `SCHEMA`", &u.L3CacheSchema),
		flags.Text("mem-bw-schema", "give its Intel RDT group the bandwidth `SCHEMA`", &u.MemBwSchema),
	)
}

func numberFlag[N int64 | uint64 | uint16](name, usage string, target **N) cli.Flag {
	return flags.Value(name, usage, func(text string) error {
		if json.Unmarshal([]byte(text), target) != nil || *target == nil {
			return fmt.Errorf("%q is not a whole number in its range", text)
		}
		return nil
	})
}

func sizeFlag(name, usage string, target **int64) cli.Flag {
	return flags.Value(name, usage, func(text string) error {
		if text == "-1" {
			*target = new(int64(-1))
			return nil
		}
		size, err := units.RAMInBytes(text)
		*target = &size
		return err
	})
}
