package proxy

import (
	"context"
	"errors"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/report"
)

// A Recorder is told what goes wrong with the sandbox's connections. Its methods may be
// called from any goroutine, and must not block.
type Recorder interface {
	// Refused records one refused connection. The denial's Count is not set.
	Refused(report.Denial)
	// Unreachable records why an allowed target could not be reached.
	Unreachable(target string, err error)
}

// refuse records r, and returns it.
func (g *Gate) refuse(r Refusal) error {
	logrus.Debug(r.Error())
	denial := report.Denial{Op: report.Connect, Target: r.Target.String()}
	if r.reason != denied {
		denial.Allow = []string{allowFlag, r.Target.Pattern()}
	}
	g.recorder.Refused(denial)
	return r
}

// noteFailure records err, unless it is nil, a refusal, or the end of the client.
func (s *Server) noteFailure(target string, err error) {
	if err != nil && !errors.As(err, new(Refusal)) && !errors.Is(err, context.Canceled) {
		s.recorder.Unreachable(target, err)
	}
}
