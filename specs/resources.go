package specs

import (
	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

// hasOtherResources reports whether r holds more than a sandbox can enforce.
func hasOtherResources(r *rspec.LinuxResources) bool {
	if r == nil {
		return false
	}
	rest := *r
	rest.Pids = nil
	if m := r.Memory; m != nil && m.Limit != nil && *m == (rspec.LinuxMemory{Limit: m.Limit, Swap: m.Swap}) {
		rest.Memory = nil
	}
	if c := r.CPU; c != nil && c.Quota != nil && *c == (rspec.LinuxCPU{Quota: c.Quota, Period: c.Period}) {
		rest.CPU = nil
	}
	return isSet(&rest)
}
