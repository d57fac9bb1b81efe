package foreground

import (
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/report"
)

// speaker starts each line that cordon writes to the terminal.
const speaker = "cordon: "

// noticeDelay lets a command print its own error first, so that the notice does not land in the middle of that.
const noticeDelay = 200 * time.Millisecond

func (s *Session) postpone(n report.Notice) {
	s.waiting = append(s.waiting, n)
	if s.due == nil {
		s.due = time.After(noticeDelay)
	}
}

// takeWaiting returns the notices that have come and have not been shown, oldest first.
func (s *Session) takeWaiting() []report.Notice {
	taken := s.waiting
	s.waiting, s.due = nil, nil
	for len(s.notices) > 0 {
		taken = append(taken, <-s.notices)
	}
	return taken
}

func (s *Session) tellWaiting() {
	for _, n := range s.takeWaiting() {
		s.tell(n)
	}
}

// tell shows a notice amid the command's output.
func (s *Session) tell(n report.Notice) {
	if !s.Shows(n) {
		return
	}
	switch written, mayBeLost := s.console.interject(speaker + rawtext.Printable(n.Text)); {
	case !written:
		s.Say(n.Text)
	case mayBeLost:
		s.overwritten = append(s.overwritten, n)
	}
}

// sayRest shows, once the command has ended, the notices that the user may not have seen.
func (s *Session) sayRest() {
	rest := slices.Concat(s.overwritten, s.takeWaiting())
	s.overwritten = nil
	for _, n := range rest {
		if s.Shows(n) {
			s.Say(n.Text)
		}
	}
}
