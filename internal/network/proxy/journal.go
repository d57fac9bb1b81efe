package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/report"
)

// maxRecorded bounds the hosts in the report, maxNamed those in the notice, and
// maxFailures the allowed ones that could not be reached.
const maxRecorded, maxNamed, maxFailures = 1000, 20, 3

// A journal writes what goes wrong on each open Page.
type journal struct {
	writing sync.Mutex
	pages   []*Page
}

// A Page holds what went wrong while one command ran. It can be read once it is closed.
type Page struct {
	journal *journal
	// order holds the refusals by their first times.
	order  []Refusal
	counts map[Refusal]int
	// overflowed says that some were not recorded.
	overflowed bool
	// Failures say why allowed targets could not be reached, which few clients show.
	Failures []string
}

// OpenPage starts one.
func (j *journal) OpenPage() *Page {
	j.writing.Lock()
	defer j.writing.Unlock()
	p := &Page{journal: j}
	j.pages = append(j.pages, p)
	return p
}

// Close ends the writing.
func (p *Page) Close() {
	j := p.journal
	j.writing.Lock()
	defer j.writing.Unlock()
	j.pages = slices.DeleteFunc(j.pages, func(other *Page) bool { return other == p })
}

func (j *journal) refuse(r Refusal) error {
	logrus.Debug(r.Error())
	j.writing.Lock()
	defer j.writing.Unlock()
	for _, p := range j.pages {
		switch {
		case p.counts[r] > 0:
			p.counts[r]++
		case len(p.order) == maxRecorded:
			p.overflowed = true
		case p.counts == nil:
			p.order, p.counts = []Refusal{r}, map[Refusal]int{r: 1}
		default:
			p.order, p.counts[r] = append(p.order, r), 1
		}
	}
	return r
}

func unreachable(what string, err error) string {
	return fmt.Sprintf("%s is allowed, but cannot be reached: %v", what, err)
}

// noteFailure passes over a nil err, and a refusal.
func (j *journal) noteFailure(what string, err error) {
	if err == nil || errors.As(err, new(Refusal)) || errors.Is(err, context.Canceled) {
		return
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	for _, p := range j.pages {
		if len(p.Failures) < maxFailures && !slices.ContainsFunc(p.Failures, func(line string) bool { return strings.HasPrefix(line, what+" ") }) {
			p.Failures = append(p.Failures, unreachable(what, err))
		}
	}
}

// Refused returns what was refused, and a line that says how to allow it, which is
// "" if there is nothing. In that line, command comes before the flags.
func (p *Page) Refused(command string) (denials []report.Denial, notice string) {
	var flags, barred []string
	for _, r := range p.order {
		denial := report.Denial{Op: report.Connect, Target: r.Target.String(), Count: p.counts[r], Allow: []string{}}
		if r.reason == denied {
			barred = append(barred, denial.Target)
		} else if denial.Allow = []string{allowFlag, r.Target.Pattern()}; !slices.Contains(flags, r.flag()) {
			flags = append(flags, r.flag())
		}
		denials = append(denials, denial)
	}
	var parts []string
	if len(barred) > 0 {
		parts = append(parts, "--deny-host refused "+strings.Join(barred[:min(len(barred), maxNamed)], ", "))
	}
	if len(barred) > maxNamed || len(flags) > maxNamed || p.overflowed {
		parts = append(parts, "--report lists more")
	}
	// The flags come last, to be copied to the line's end.
	if len(flags) > 0 {
		parts = append(parts, "the proxy refused hosts that these would allow: "+command+strings.Join(flags[:min(len(flags), maxNamed)], " "))
	}
	return denials, strings.Join(parts, "; ")
}
