package supervisor

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cordon-sandbox/cordon/internal/network/router"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/report"
)

const (
	// maxDenials bounds each list of denials in a report.
	maxDenials = 1000
	// maxUnreachable bounds the allowed targets whose failures are told.
	maxUnreachable = 3
)

// A journal passes on what the proxy and the seccomp listener see, to the log of each command
// that is running. It implements proxy.Recorder and denials.Recorder. The zero value is ready.
type journal struct {
	// watching says that the listener was asked for. It is set before any command.
	watching bool
	events   eventStream
	// router is nil until the routes are served.
	router atomic.Pointer[router.Router]

	mu   sync.Mutex
	logs []*denialLog
	// unavailable says why the listener can see nothing.
	unavailable error
	// unlogged is what `cordon log` has not been given yet.
	unlogged *report.Network
}

// A denialLog holds what was refused while one command ran.
type denialLog struct {
	// These are the proxy's refusals. It cannot tell whose they were, so each log gets them all.
	hosts, lookups, requests tally
	network                  *report.Network
	notices                  []report.Notice
	// unreachable has one notice for each of unreachableTargets.
	unreachable        []report.Notice
	unreachableTargets []string
	// byMark holds the listener's denials, by the mark of the command that met them. A command
	// may meet one before its mark is known, so the log keeps everyone's until it is claimed.
	byMark  map[uint64]*tally
	mark    uint64
	claimed bool
}

// A tally counts denials, and keeps them in the order in which each first came.
type tally struct {
	denials []report.Denial
	index   map[tallyKey]int
	// truncated says that some were left out.
	truncated bool
}

type tallyKey struct {
	op     report.Op
	target string
}

func (t *tally) add(d report.Denial) {
	key := tallyKey{op: d.Op, target: d.Target}
	if i, known := t.index[key]; known {
		t.denials[i].Count++
		return
	}
	if len(t.denials) == maxDenials {
		t.truncated = true
		return
	}
	if t.index == nil {
		t.index = map[tallyKey]int{}
	}
	d.Count = 1
	d.Allow = append([]string{}, d.Allow...)
	t.index[key] = len(t.denials)
	t.denials = append(t.denials, d)
}

// open starts a command's log.
func (j *journal) open() *denialLog {
	j.mu.Lock()
	defer j.mu.Unlock()
	log := &denialLog{byMark: map[uint64]*tally{}}
	j.logs = append(j.logs, log)
	return log
}

// claim says which command a log is for.
func (j *journal) claim(log *denialLog, mark uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	log.mark = mark
	log.claimed = true
}

func (j *journal) Denied(mark uint64, d report.Denial) {
	if j.isServed(d) {
		return
	}
	j.events.write(report.Event{Op: d.Op, Target: d.Target, Allow: d.Allow})
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, log := range j.logs {
		if log.claimed && log.mark != mark {
			continue
		}
		if log.byMark[mark] == nil {
			log.byMark[mark] = &tally{}
		}
		log.byMark[mark].add(d)
	}
}

func (j *journal) SetUnavailable(why error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unavailable = why
}

func (j *journal) Unreachable(target string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, log := range j.logs {
		if len(log.unreachable) < maxUnreachable && !slices.Contains(log.unreachableTargets, target) {
			log.unreachableTargets = append(log.unreachableTargets, target)
			log.unreachable = append(log.unreachable, notice.HostUnreachable(target, err))
		}
	}
}

// report closes a command's log, and records what it holds. sandboxName is empty unless the sandbox is named.
func (j *journal) report(log *denialLog, sandboxName string, rec *Recorder) {
	j.mu.Lock()
	j.logs = slices.DeleteFunc(j.logs, func(other *denialLog) bool { return other == log })
	unavailable := j.unavailable
	j.mu.Unlock()

	rec.Watched = j.watching && unavailable == nil
	if own := log.byMark[log.mark]; own != nil {
		rec.Denials = append(rec.Denials, own.denials...)
		rec.Notice(notice.Denials(own.denials, own.truncated)...)
	}
	if unavailable != nil {
		lack := "denials could not be watched for: " + unavailable.Error()
		rec.Unenforced = append(rec.Unenforced, lack)
		rec.Notice(notice.Unenforced(lack))
	}
	if rec.ExitCode != 0 {
		rec.Notice(log.unreachable...)
	}
	rec.Notice(log.notices...)
	log.reportNetwork(sandboxName, rec)
}
