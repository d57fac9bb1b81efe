// Package doctor finds out what each backend enforces on this host, by running
// a probe in it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// formatVersion is the JSON format's. Later releases add fields and keep these.
const formatVersion = 1

// Findings are what `cordon doctor --json` prints.
type Findings struct {
	Version int `json:"version"`
	// Backend is the one that auto would take, or "none".
	Backend     plan.Backend `json:"backend"`
	System      string       `json:"system"`
	LandlockABI landlock.ABI `json:"landlock_abi"`
	Backends    []Backend    `json:"backends"`
}

// A Backend is usable if the probe ran in it, and its essential features held.
type Backend struct {
	Name plan.Backend `json:"name"`
	// Usable says that a probe ran in it. Otherwise Error says why not, and Remedy what to change.
	Usable   bool      `json:"usable"`
	Error    string    `json:"error,omitempty"`
	Remedy   string    `json:"remedy,omitempty"`
	Features []Feature `json:"walls"`
}

// A Feature is one row of the table of what backends enforce.
type Feature struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Holds bool   `json:"holds"`
	// Probed is false if Holds rests on the table alone.
	Probed bool `json:"probed"`
	// Why says what follows if it does not hold.
	Why string `json:"why,omitempty"`
}

// A trial is what one run of the probe showed.
type trial struct {
	// held has an entry for each feature that could be tried.
	held map[plan.Feature]bool
	gaps []backend.Gap
}

// lack says which parts of a feature the backend found missing, and why.
func (t trial) lack(row backend.Row) (why string) {
	var parts []string
	for _, gap := range t.gaps {
		if gap.Feature != row.Feature {
			continue
		}
		why = cmp.Or(why, gap.Why)
		if row.Feature == plan.FeatureLimits {
			parts = append(parts, gap.Reason)
		}
	}
	if len(parts) > 0 {
		return "for " + strings.Join(parts, " and ") + " " + why
	}
	return why
}

var essential = []plan.Feature{plan.FeatureWrites, plan.FeatureNetwork, plan.FeatureHostSockets}

// Examine tries candidates, which are in the order in which auto takes them.
func Examine(ctx context.Context, candidates []backend.Backend) *Findings {
	f := &Findings{
		Version:     formatVersion,
		Backend:     plan.Unconfined,
		System:      system(),
		LandlockABI: hostfs.LandlockABI(),
	}
	// Auto stops at the first backend that the host does not refuse, even if that one fails.
	decided := false
	for _, b := range candidates {
		found := Backend{Name: b.Name(), Features: []Feature{}}
		t, err := try(ctx, b)
		refusal, refused := errors.AsType[*backend.Unavailable](err)
		switch {
		case refused:
			found.Error = fmt.Sprintf("this host refuses %s (%v)", refusal.Refused, refusal.Err)
			found.Remedy = refusal.Remedy
		case err != nil:
			found.Error = err.Error()
		default:
			found = judge(b.Name(), f.LandlockABI, t)
		}
		if !decided && found.Usable {
			f.Backend = b.Name()
		}
		decided = decided || !refused
		f.Backends = append(f.Backends, found)
	}
	return f
}

// AllRefused reports whether the host has no backend at all, as opposed to one that failed.
func (f *Findings) AllRefused() bool {
	return !slices.ContainsFunc(f.Backends, func(b Backend) bool { return b.Remedy == "" })
}

// judge lets a feature hold only if the table, the backend and the probe all say so.
func judge(name plan.Backend, abi landlock.ABI, t trial) Backend {
	found := Backend{Name: name, Usable: true}
	for _, row := range backend.Table {
		if support, _ := row.Support(name); support.Moot {
			continue
		}
		held, probed := t.held[row.Feature]
		why := cmp.Or(t.lack(row), row.Lack(name, plan.Kernel{LandlockABI: abi, HasListener: seccomp.HasListener()}))
		if why == "" && probed && !held {
			why = "it should hold here, yet the probe showed otherwise"
			if slices.Contains(essential, row.Feature) {
				found.Usable = false
				found.Error = "the probe got past " + row.Title
			}
		}
		feature := Feature{ID: row.ID, Title: row.Title, Holds: why == "", Probed: probed, Why: why}
		found.Features = append(found.Features, feature)
	}
	return found
}

// Write prints the findings for a person.
func (f *Findings) Write(out io.Writer) error {
	var text strings.Builder
	line := func(words ...string) { text.WriteString(rawtext.Printable(strings.Join(words, "")) + "\n") }
	switch {
	case f.LandlockABI > 0:
		line(fmt.Sprintf("%s, with Landlock ABI %d", f.System, f.LandlockABI))
	case runtime.GOOS == "linux":
		line(f.System, ", without Landlock")
	default:
		line(f.System)
	}
	for _, b := range f.Backends {
		line()
		if b.Usable {
			line("The ", string(b.Name), " backend works.")
		} else {
			line("The ", string(b.Name), " backend does not work: ", b.Error)
		}
		if b.Remedy != "" {
			line("  remedy  ", b.Remedy)
		}
		for _, feature := range b.Features {
			if feature.Holds && feature.Probed {
				line("  has     ", feature.Title)
			} else if feature.Holds {
				line("  has     ", feature.Title, " (not probed)")
			}
		}
		for _, feature := range b.Features {
			if !feature.Holds {
				line("  lacks   ", feature.Title, ": ", feature.Why)
			}
		}
	}
	if f.Backend != plan.Unconfined {
		line()
		line("Commands run in the ", string(f.Backend), " backend.")
	}
	_, err := io.WriteString(out, text.String())
	return err
}
