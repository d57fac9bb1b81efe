package supervisor

import (
	"encoding/json"
	"io"
	"net/netip"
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

// isServed reports whether the listener has taken for a denial a connection that the router serves.
func (j *journal) isServed(d report.Denial) bool {
	routes := j.router.Load()
	at, err := netip.ParseAddrPort(d.Target)
	return routes != nil && d.Op == report.Connect && err == nil && routes.Serves(at)
}

// reportNetwork records what the proxy has refused. Many programs look up names that they do not
// need, so those are told only after a failure, or if denials were asked for.
func (log *denialLog) reportNetwork(sandboxName string, rec *Recorder) {
	rec.Network = log.network
	hosts, truncated := log.hosts.denials, log.hosts.truncated
	if rec.ExitCode != 0 || rec.Watched {
		hosts = append(hosts, log.lookups.denials...)
		truncated = truncated || log.lookups.truncated
	}
	if len(hosts) > 0 {
		rec.Denials = append(rec.Denials, hosts...)
		rec.Notice(notice.HostsRefused(hosts, truncated, sandboxName))
	}
	rec.Denials = append(rec.Denials, log.requests.denials...)
	rec.Notice(notice.Denials(log.requests.denials, log.requests.truncated)...)
}
