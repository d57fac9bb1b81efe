package supervisor

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/names"
	"github.com/cordon-sandbox/cordon/internal/network/router"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// MaxLiveNotices bounds the notices that one command gets while it runs.
const MaxLiveNotices = 20

const (
	// serverInterval is the time between two looks for servers. One is named once it has been seen twice.
	serverInterval = 500 * time.Millisecond
	// firstPickedPort starts the range from which Linux picks a port for a server that takes any.
	firstPickedPort = 32768
)

// liveNotices are those that a command's caller gets at once. The journal's lock protects them.
type liveNotices struct {
	// out is nil if the caller takes none.
	out     chan<- report.Notice
	sent    []report.Notice
	command []string
}

func (l *liveNotices) send(n report.Notice) {
	if l.out != nil && len(l.sent) < MaxLiveNotices {
		n.Live = true
		l.sent = append(l.sent, n)
		l.out <- n
	}
}

// hasTold reports whether d has been sent, or a denial that takes the same flags.
func (l *liveNotices) hasTold(d report.Denial) bool {
	return slices.ContainsFunc(l.sent, func(n report.Notice) bool {
		told := n.Denial
		return told != nil && slices.Equal(told.Allow, d.Allow) && (len(d.Allow) > 0 || told.Target == d.Target)
	})
}

func (l *liveNotices) untold(denials []report.Denial) []report.Denial {
	return slices.DeleteFunc(slices.Clone(denials), l.hasTold)
}

// sendLive takes a nil log, which is that of a sandbox made from a spec.
func (j *journal) sendLive(log *denialLog, c Command) {
	if log == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	log.live.out, log.live.command = c.Notices, c.Request.Args
}

func (j *journal) reach() notice.Reach { return notice.Reach{Sandbox: j.sandboxName, Run: j.runName} }

// tellDenial needs the lock.
func (j *journal) tellDenial(log *denialLog, d report.Denial) {
	if log.live.out != nil && !log.live.hasTold(d) {
		d.Count = 1
		d.Allow = append([]string{}, d.Allow...)
		log.live.send(notice.DeniedNow(d, j.reach()))
	}
}

// completeAdvice returns the flags that a refused event needs in all. A lookup lacks the port, and one
// host of a registry sends its clients on to another.
func (j *journal) completeAdvice(e report.Event) []string {
	if e.Allow[0] != "--allow-host" {
		return e.Allow
	}
	if next := hostrule.NextHosts[e.Allow[1]]; next != "" {
		return append(e.Allow, "--allow-host", next)
	}
	if e.Op != report.Lookup {
		return e.Allow
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.guessed[e.Target] == nil && len(j.guessed) < 10*MaxLiveNotices {
		if j.guessed == nil {
			j.guessed = map[string][]string{}
		}
		target := hostrule.Target{Host: hostrule.Host{Name: e.Target}, Port: names.GuessPort(e.Target, j.mentions())}
		j.guessed[e.Target] = []string{"--allow-host", target.Pattern()}
	}
	if guessed := j.guessed[e.Target]; guessed != nil {
		return guessed
	}
	return e.Allow
}

// mentions returns the lists of words in which a host may stand with its port. A program such as npm
// overwrites its own command line. It needs the lock.
func (j *journal) mentions() [][]string {
	lists := commandWords()
	for _, log := range j.logs {
		lists = append(lists, log.live.command)
	}
	if j.plan == nil {
		return lists
	}
	p := j.plan.Load()
	projects, _ := untrusted.Read(filepath.Join(p.Workspace, ".npmrc")) // Most have none.
	lists = append(lists, strings.Fields(projects))
	for _, rule := range p.Rules {
		lists = append(lists, strings.Fields(rule.Text))
	}
	return lists
}

// Connected implements denials.Recorder.
func (j *journal) Connected(port uint16) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.visited == nil {
		j.visited = map[uint16]bool{}
	}
	j.visited[port] = true
}

// watchServers tells a person at a terminal of each new server that the host cannot reach, until stop is called.
func (in *Instance) watchServers(c Command, log *denialLog) (stop func()) {
	const stderr = 2
	if in.router == nil || c.Notices == nil || c.Request.Terminal == nil || !c.Request.Terminal.Streams[stderr] ||
		in.plan.Load().HostNetwork {
		return func() {}
	}
	var known []uint16
	if shared, ok := in.sandbox.(interface{ Empty() bool }); ok && !shared.Empty() {
		known = in.router.Servers()
	}
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		var earlier []uint16
		for {
			select {
			case <-stopping:
				return
			case <-time.After(serverInterval):
			}
			current := in.router.Servers()
			for _, port := range current {
				if slices.Contains(earlier, port) && !slices.Contains(known, port) {
					known = append(known, port)
					in.tellServer(log, port)
				}
			}
			earlier = current
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// tellServer leaves out a server that took any port and has its client inside, as those of tests do.
func (in *Instance) tellServer(log *denialLog, port uint16) {
	isPublished := func(p policy.Publication) bool { return uint16(p.Inside) == port }
	if slices.ContainsFunc(in.router.Published(), isPublished) {
		return
	}
	j := &in.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if port < firstPickedPort || !j.visited[port] {
		log.live.send(notice.ServerUnpublished(port, router.IsFree(port), j.reach()))
	}
}
