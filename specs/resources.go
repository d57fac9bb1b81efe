package specs

import (
	"reflect"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// cpuPeriod is the kernel's default, in microseconds.
const cpuPeriod = 100_000

func resources(limits plan.Limits) *rspec.LinuxResources {
	r := &rspec.LinuxResources{}
	if limits.Memory > 0 {
		// Swap counts towards the same limit.
		r.Memory = &rspec.LinuxMemory{Limit: &limits.Memory, Swap: &limits.Memory}
	}
	if limits.Pids > 0 {
		r.Pids = &rspec.LinuxPids{Limit: &limits.Pids}
	}
	if limits.CPUs > 0 {
		r.CPU = &rspec.LinuxCPU{Quota: new(int64(limits.CPUs*cpuPeriod + 0.5)), Period: new(uint64(cpuPeriod))}
	}
	if !holdsAnything(r) {
		return nil
	}
	return r
}

// hasOtherResources reports whether r holds more than a sandbox can enforce.
func hasOtherResources(r *rspec.LinuxResources) bool {
	if r == nil {
		return false
	}
	rest := *r
	rest.Pids = nil
	if m := r.Memory; m != nil && m.Limit != nil && reflect.DeepEqual(*m, rspec.LinuxMemory{Limit: m.Limit, Swap: m.Swap}) {
		rest.Memory = nil
	}
	if c := r.CPU; c != nil && c.Quota != nil && *c == (rspec.LinuxCPU{Quota: c.Quota, Period: c.Period}) {
		rest.CPU = nil
	}
	return holdsAnything(&rest)
}
