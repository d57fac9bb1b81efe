package supervisor

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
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
	// plan is the Instance's, or nil.
	plan *atomic.Pointer[plan.Plan]
	// At most one of these is set, to the name by which `cordon allow` reaches the sandbox.
	sandboxName, runName string

	mu   sync.Mutex
	logs []*denialLog
	// unavailable says why the listener can see nothing.
	unavailable error
	// unlogged is what `cordon log` has not been given yet.
	unlogged *report.Network
	// visited holds the ports of its own loopback that a command has connected to.
	visited map[uint16]bool
	// guessed holds the flags for some of the names that were looked up in vain.
	guessed map[string][]string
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
	live    liveNotices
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
		// Files and Unix sockets wait for the end, since a program may try many in vain.
		if notice.IsAboutHost(d) || d.Op == report.Syscall && len(d.Allow) > 0 {
			j.tellDenial(log, d)
		}
	}
}

func (j *journal) Retract(mark uint64, op report.Op, target string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, log := range j.logs {
		if t := log.byMark[mark]; t != nil {
			if i, known := t.index[tallyKey{op: op, target: target}]; known {
				t.denials[i].Count = 0
			}
		}
	}
}

// settled returns the denials that stand, with flags that can all be passed together. On one path the
// stricter rule wins, so a --read gives way to a --write that covers it.
func (t *tally) settled() []report.Denial {
	denials := slices.DeleteFunc(slices.Clone(t.denials), func(d report.Denial) bool { return d.Count == 0 })
	var writers []report.Denial
	for _, d := range denials {
		if len(d.Allow) == 2 && d.Allow[0] == "--write" {
			writers = append(writers, d)
		}
	}
	for i, d := range denials {
		for _, writer := range writers {
			readsNoKey := len(d.Allow) == 2 && d.Allow[0] == "--read" && d.Caution == ""
			if readsNoKey && paths.Within(d.Allow[1], writer.Allow[1]) {
				denials[i].Allow, denials[i].Caution = writer.Allow, writer.Caution
			}
		}
	}
	return denials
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

// report closes a command's log, and records what it holds.
func (j *journal) report(log *denialLog, rec *Recorder) {
	j.mu.Lock()
	j.logs = slices.DeleteFunc(j.logs, func(other *denialLog) bool { return other == log })
	unavailable := j.unavailable
	j.mu.Unlock()

	rec.Watched = j.watching && unavailable == nil
	rec.Notice(log.live.sent...)
	if own := log.byMark[log.mark]; own != nil {
		denials := own.settled()
		rec.Denials = append(rec.Denials, denials...)
		rec.Notice(notice.Denials(log.live.untold(denials), own.truncated)...)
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
	log.reportNetwork(j.sandboxName, rec)
}
