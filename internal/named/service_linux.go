package named

import (
	"sync"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/server"
	"github.com/cordon-sandbox/cordon/report"
)

// A service answers the requests that a named sandbox and a single run both take.
type service struct {
	instance *supervisor.Instance
	// mu protects the claim's info.
	mu    sync.Mutex
	claim *claim
}

// save brings the sandbox's record up to date.
func (s *service) save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instance.Describe(&s.claim.info)
	return s.claim.save()
}

func (s *service) allow(m control.Message) *report.Report {
	rec := supervisor.NewRecorder(nil)
	var more control.Allowance
	if err := m.DecodeStrictly(&more); err != nil {
		return rec.Finish(err)
	}
	if err := s.instance.Allow(more, rec); err != nil {
		return rec.Finish(err)
	}
	if err := s.save(); err != nil {
		rec.Notice(notice.StatusStale(err))
	}
	return rec.Finish(nil)
}

func (s *service) status(_ control.Message, reply server.Reply) error {
	s.mu.Lock()
	info := s.claim.info
	s.mu.Unlock()
	if err := s.instance.Status(&info); err != nil {
		return err
	}
	reply(control.KindOpened, info)
	reply(control.KindDone, supervisor.NewRecorder(nil).Finish(nil))
	return nil
}
