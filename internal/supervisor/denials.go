package supervisor

import (
	"errors"
	"os"
	"slices"
	"sync/atomic"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/mediate/denials"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// A lookout watches a sandbox for denials. It is nil where nobody asked.
type lookout struct {
	journal Journal
	plan    atomic.Pointer[plan.Plan]
}

func newLookout(box backend.Sandbox, p *plan.Plan, name plan.Backend, lasting bool) *lookout {
	if !p.Denials {
		return nil
	}
	l := &lookout{}
	if l.follow(p); name == plan.Unconfined {
		l.journal.SetUnavailable(errors.New("nothing confines the command"))
	}
	walls := denials.Sandbox{Plan: l.plan.Load, Access: box.Built().Access, HasNamespaces: name == plan.Container, Named: lasting}
	box.OnListener(func(listener *os.File, err error) {
		if l.journal.SetUnavailable(err); err == nil {
			go denials.Listen(listener, walls, &l.journal)
		}
	})
	return l
}

// follow says which Plan is in force.
func (l *lookout) follow(p *plan.Plan) {
	if l != nil {
		l.plan.Store(p)
	}
}

func (l *lookout) open() *Page {
	if l == nil {
		return nil
	}
	return l.journal.Open()
}

// recordDenials closes a page, which may be nil.
func (s *Supervisor) recordDenials(page *Page) {
	if page == nil {
		return
	}
	found, notices, blind := page.Close()
	s.report.Denials, s.report.Watched = append(s.report.Denials, found...), blind == nil
	if s.notice(notices...); blind != nil {
		lack := "denials could not be watched for: " + blind.Error()
		s.report.Unenforced = append(slices.Clip(s.report.Unenforced), lack)
		s.notice(lack)
	}
}
