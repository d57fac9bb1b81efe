package backend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// maxNamed bounds the paths of one wall in a Summary.
const maxNamed = 3

// A Gap is something that a Plan asks for and a sandbox lacks.
type Gap struct {
	// Title names the wall. Path and Reason name the rule, if there is one.
	Title, Path, Reason string
	Why                 string
}

func (g Gap) String() string {
	what := g.Title
	switch {
	case g.Path != "":
		what = fmt.Sprintf("%s (%s)", g.Path, g.Reason)
	case g.Reason != "":
		what = g.Reason
	}
	return what + ": " + g.Why
}

// Check compares what p needs with what a backend enforces on p's host. A gap in
// the core is an error, and so is one in a user's rule, short of best effort.
func Check(name plan.Backend, p *plan.Plan) ([]Gap, error) {
	var asked, extra []Gap
	for _, need := range p.Needs() {
		row := RowOf(need.Feature)
		gap := Gap{Title: row.Title, Path: need.Path, Reason: need.Reason, Why: row.Lack(name, p.LandlockABI)}
		switch {
		case gap.Why == "":
		case need.Level == plan.Essential && (name != plan.Unconfined || need.Feature == plan.FeatureReview):
			return nil, report.WithCode(report.CodeUnenforceable, fmt.Errorf("cannot enforce %s", gap))
		case need.Level == plan.Requested && !p.BestEffort:
			return nil, report.WithCode(report.CodeUnenforceable, fmt.Errorf(
				"cannot enforce %s; --best-effort runs without it, and `cordon doctor` says what this host lacks", gap))
		case need.Level == plan.Requested:
			asked = append(asked, gap)
		default:
			extra = append(extra, gap)
		}
	}
	return append(asked, extra...), nil
}

// Lines spells out each gap.
func Lines(gaps []Gap) []string {
	lines := make([]string, len(gaps))
	for i, gap := range gaps {
		lines[i] = gap.String()
	}
	return lines
}

// Summary names the walls of gaps in one line, with their first paths.
func Summary(name plan.Backend, workspace string, gaps []Gap) string {
	var titles []string
	subjects := map[string][]string{}
	for _, gap := range gaps {
		if _, seen := subjects[gap.Title]; !seen {
			titles, subjects[gap.Title] = append(titles, gap.Title), nil
		}
		subject := cmp.Or(gap.Path, gap.Reason)
		if relative, err := filepath.Rel(workspace, gap.Path); err == nil && paths.Within(gap.Path, workspace) {
			subject = relative
		}
		if subject != "" {
			subjects[gap.Title] = append(subjects[gap.Title], subject)
		}
	}
	for i, title := range titles {
		named := subjects[title]
		if extra := len(named) - maxNamed; extra > 0 {
			named = append(named[:maxNamed], fmt.Sprintf("%d more", extra))
		}
		if len(named) > 0 {
			titles[i] += " (" + strings.Join(named, ", ") + ")"
		}
	}
	return fmt.Sprintf("the %s backend runs here without: %s; see `cordon doctor`", name, strings.Join(titles, "; "))
}
