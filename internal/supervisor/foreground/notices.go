package foreground

import (
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/report"
)

// speaker starts each line that cordon writes to the terminal.
const speaker = "cordon: "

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
	rest := s.overwritten
	s.overwritten = nil
	for len(s.notices) > 0 {
		rest = append(rest, <-s.notices)
	}
	for _, n := range rest {
		if s.Shows(n) {
			s.Say(n.Text)
		}
	}
}
