//go:build cgo

package nonamespace

import (
	"errors"
	"fmt"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/session"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

func limitsOf(p *plan.Plan) private.Limits {
	limits := private.Limits{Memory: p.Limits.Memory, MemoryAndSwap: p.Limits.Memory, Pids: p.Limits.Pids}
	if p.Limits.CPUs > 0 {
		limits.CPUQuota = backend.CPUQuota(p.Limits)
		limits.CPUPeriod = backend.CPUPeriod
	}
	return limits
}

// awaitLimits learns which limits the reaper has set. Without any, the start does not wait for the reaper.
func (s *sandbox) awaitLimits(p *plan.Plan) error {
	if limitsOf(p) == (private.Limits{}) {
		return nil
	}
	if err := s.Ready(); err != nil {
		return err
	}
	s.cgroup = s.Confined.Cgroups
	gaps := session.LimitGaps(s.Confined.Unenforced)
	if len(gaps) > 0 && !p.BestEffort {
		err := fmt.Errorf("cannot enforce %s; --best-effort runs without it", gaps[0])
		return report.WithCode(report.CodeUnenforceable, err)
	}
	s.info.Gaps = append(s.info.Gaps, gaps...)
	return nil
}

// lastStatus returns what a reaper that has exited in good order said about its cgroup.
func (s *sandbox) lastStatus() (status backend.Status) {
	if len(s.cgroup) == 0 {
		return status
	}
	<-s.Done()
	if s.Ended == nil {
		return status
	}
	status.OOMKills = s.Ended.OOMKills
	for _, text := range s.Ended.CleanupErrors {
		status.Notices = append(status.Notices, notice.CleanupFailed(errors.New(string(text))))
	}
	return status
}
