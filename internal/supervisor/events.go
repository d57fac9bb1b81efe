package supervisor

import (
	"encoding/json"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/report"
)

// An eventStream writes events as JSON lines. The zero value drops them.
type eventStream struct {
	mu  sync.Mutex
	out io.Writer
	// err is the first failure, after which nothing is written.
	err error
}

// write waits for a slow reader, so that no event is lost.
func (s *eventStream) write(e report.Event) {
	if s.out == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		e.Version, e.Time = report.Version, time.Now()
		s.err = json.NewEncoder(s.out).Encode(e)
	}
}

func (s *eventStream) close(rec *Recorder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		rec.Notice(notice.EventsLost(s.err))
	}
	s.err = io.ErrClosedPipe
}

// Record implements proxy.Recorder.
func (j *journal) Record(e report.Event) {
	if !e.Allowed && len(e.Allow) > 0 {
		e.Allow = j.completeAdvice(e)
	}
	j.events.write(e)
	denial := report.Denial{Op: e.Op, Target: e.Target, Allow: e.Allow}
	summary := summarise(e)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unlogged = j.unlogged.With(summary)
	for _, log := range j.logs {
		log.network = log.network.With(summary)
		switch {
		case e.Allowed:
		case e.Op == report.Lookup:
			log.lookups.add(denial)
		case e.Op == report.Connect:
			log.hosts.add(denial)
		default:
			log.requests.add(denial)
		}
		if !e.Allowed {
			j.tellDenial(log, denial)
		}
	}
}

// summarise returns what an event adds to a run's record, or nil.
func summarise(e report.Event) *report.Network {
	switch {
	case e.Op == report.Lookup:
		return nil
	case !e.Allowed:
		return &report.Network{Refused: []string{e.Target}}
	case e.Op == report.Connect:
		return &report.Network{Reached: []string{e.Target}}
	case len(e.Secrets) > 0:
		return &report.Network{Secrets: e.Secrets}
	default:
		return nil
	}
}

// takeUnlogged returns what has happened since the last call, for `cordon log`.
func (j *journal) takeUnlogged() (network *report.Network) {
	j.mu.Lock()
	defer j.mu.Unlock()
	network, j.unlogged = j.unlogged, nil
	return network
}

// reportNetwork records what the proxy has refused, and sums up what has not been told yet.
func (log *denialLog) reportNetwork(sandboxName string, rec *Recorder) {
	rec.Network = log.network
	hosts := slices.Concat(log.hosts.denials, log.lookups.denials)
	rec.Denials = append(append(rec.Denials, hosts...), log.requests.denials...)
	if untold := log.live.untold(hosts); len(untold) > 0 {
		rec.Notice(notice.HostsRefused(untold, log.hosts.truncated || log.lookups.truncated, sandboxName))
	}
	rec.Notice(notice.Denials(log.live.untold(log.requests.denials), log.requests.truncated)...)
}
