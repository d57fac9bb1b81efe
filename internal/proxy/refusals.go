package proxy

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/hostrule"
	"github.com/cordon-sandbox/cordon/report"
)

// maxRecorded bounds the hosts in the report, and maxNamed those in the notice.
const maxRecorded, maxNamed = 1000, 20

const allowFlag = "--allow-host"

type reason int

const (
	unlisted reason = iota
	denied
	private
)

// A Refusal is a target that the rules do not allow.
type Refusal struct {
	Target hostrule.Target
	reason reason
}

func (r Refusal) Error() string {
	switch r.reason {
	case denied:
		return fmt.Sprintf("%s is refused by a --deny-host rule, which no %s lifts", r.Target, allowFlag)
	case private:
		return fmt.Sprintf("%s leads to a private address, which a wildcard does not allow; %s allows it", r.Target, r.flag())
	default:
		return fmt.Sprintf("%s is not an allowed host; %s allows it", r.Target, r.flag())
	}
}

// flag is ready for a shell: of a pattern's characters, only brackets mean anything there.
func (r Refusal) flag() string {
	if pattern := r.Target.Pattern(); strings.HasPrefix(pattern, "[") {
		return allowFlag + " '" + pattern + "'"
	}
	return allowFlag + " " + r.Target.Pattern()
}

// refusals counts each, in the order of their first times.
type refusals struct {
	mu     sync.Mutex
	order  []Refusal
	counts map[Refusal]int
	// overflowed says that some were not recorded.
	overflowed bool
}

func (all *refusals) add(r Refusal) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case all.counts[r] > 0:
		all.counts[r]++
	case len(all.order) == maxRecorded:
		all.overflowed = true
	case all.counts == nil:
		all.order, all.counts = []Refusal{r}, map[Refusal]int{r: 1}
	default:
		all.order, all.counts[r] = append(all.order, r), 1
	}
	return r
}

// Refused returns what the Gate has refused, and a line that says how to allow
// it, which is "" if there is nothing.
func (g *Gate) Refused() (denials []report.Denial, notice string) {
	all := &g.refused
	all.mu.Lock()
	defer all.mu.Unlock()
	var flags, barred []string
	for _, r := range all.order {
		denial := report.Denial{Op: report.Connect, Target: r.Target.String(), Count: all.counts[r], Allow: []string{}}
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
	if len(barred) > maxNamed || len(flags) > maxNamed || all.overflowed {
		parts = append(parts, "--report lists more")
	}
	// The flags come last, to be copied to the line's end.
	if len(flags) > 0 {
		parts = append(parts, "the proxy refused hosts that these would allow: "+strings.Join(flags[:min(len(flags), maxNamed)], " "))
	}
	return denials, strings.Join(parts, "; ")
}
