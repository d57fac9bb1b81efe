package backend

import "github.com/cordon-sandbox/cordon/internal/plan"

// CommandOOMScore is the oom_score_adj of commands on Linux. It is the highest, so the kernel kills them first.
const CommandOOMScore = 1000

// CPUPeriod is the kernel's default period for a CPU quota, in microseconds.
const CPUPeriod = 100_000

// CPUQuota returns the microseconds of each CPUPeriod that the limits allow, or 0 for no limit.
func CPUQuota(limits plan.Limits) int64 { return int64(limits.CPUs*CPUPeriod + 0.5) }
