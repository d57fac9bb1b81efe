package proxy

import (
	"context"
	"errors"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/report"
)

// A Recorder is told what becomes of the sandbox's connections. Its methods may be called from any goroutine.
type Recorder interface {
	// Record records what was allowed or refused. The event's Version and Time are not set.
	Record(report.Event)
	// Unreachable records why an allowed target could not be reached.
	Unreachable(target string, err error)
}

// refuse records r, and returns it.
func (g *Gate) refuse(r Refusal) error {
	logrus.Debug(r.Error())
	event := report.Event{Op: report.Connect, Target: r.Target.String()}
	if r.reason == unlisted || r.reason == private {
		event.Allow = []string{allowFlag, r.Target.Pattern()}
	}
	if r.reason == keyInClear {
		event = report.Event{Op: report.Request, Target: "a secret without TLS to " + r.Target.String()}
	}
	g.recorder.Record(event)
	return r
}

func (g *Gate) reached(t hostrule.Target) {
	g.recorder.Record(report.Event{Allowed: true, Op: report.Connect, Target: t.String()})
}

// noteFailure records err, unless it is nil, a refusal, or the end of the client.
func (s *Server) noteFailure(target string, err error) {
	if err != nil && !errors.As(err, new(Refusal)) && !errors.Is(err, context.Canceled) {
		s.recorder.Unreachable(target, err)
	}
}
