package backend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// maxNamed bounds the paths of one feature in a Summary.
const maxNamed = 3

// A Gap is something that a Plan asks for and a sandbox lacks.
type Gap struct {
	Feature plan.Feature
	// Path and Reason name the rule, if there is one.
	Path, Reason string
	Why          string
	// title, if set, names the part of the feature that is missing.
	title string
}

// Title names what is missing.
func (g Gap) Title() string { return cmp.Or(g.title, RowOf(g.Feature).Title) }

func (g Gap) String() string {
	what := g.Title()
	switch {
	case g.Path != "":
		what = fmt.Sprintf("%s (%s)", g.Path, g.Reason)
	case g.Reason != "":
		what = g.Reason
	}
	return what + ": " + g.Why
}

// Check compares what p needs with what a backend enforces on p's host. A gap in an essential feature
// is an error, and so is one in a requested feature, unless p asks for best effort. The requested
// features come first in the result.
func Check(name plan.Backend, p *plan.Plan) ([]Gap, error) {
	var requested, optional []Gap
	for _, need := range p.Needs() {
		why := RowOf(need.Feature).Lack(name, p.Kernel())
		if why == "" {
			continue
		}
		gap := Gap{Feature: need.Feature, Path: need.Path, Reason: need.Reason, Why: why}
		// Whoever opts out of the sandbox has given up confinement, but not the review of changes.
		waived := name == plan.Unconfined && need.Feature != plan.FeatureReview
		switch {
		case need.Level == plan.Essential && !waived:
			return nil, report.WithCode(report.CodeUnenforceable, fmt.Errorf("cannot enforce %s", gap))
		case need.Level == plan.Requested && !p.BestEffort:
			return nil, report.WithCode(report.CodeUnenforceable, fmt.Errorf(
				"cannot enforce %s; --best-effort runs without it, and `cordon doctor` says what this host lacks", gap))
		case need.Level == plan.Requested:
			requested = append(requested, gap)
		default:
			optional = append(optional, gap)
		}
	}
	return append(requested, optional...), nil
}

// Announced returns the gaps that a run tells its user of.
func Announced(name plan.Backend, gaps []Gap) []Gap {
	return slices.DeleteFunc(slices.Clone(gaps), func(gap Gap) bool {
		support, _ := RowOf(gap.Feature).Support(name)
		return support.Unannounced
	})
}

// Redacted lists the Secrets of p's rules, but for those that a backend leaves readable.
func Redacted(name plan.Backend, p *plan.Plan) (secrets []string) {
	lacks := func(feature plan.Feature) bool { return RowOf(feature).Lack(name, p.Kernel()) != "" }
	for _, rule := range p.Rules {
		if len(rule.Secrets) == 0 {
			continue
		}
		isReadable := lacks(plan.FeatureStandIns) && rule.Kind == plan.KindRedactedConfig ||
			lacks(plan.FeatureGuards) && p.Rules.InWritable(rule.Path)
		if !isReadable {
			secrets = append(secrets, rule.Secrets...)
		}
	}
	return secrets
}

// Lines spells out each gap.
func Lines(gaps []Gap) []string {
	lines := make([]string, len(gaps))
	for i, gap := range gaps {
		lines[i] = gap.String()
	}
	return lines
}

// Summary names the features of gaps in one line, with their first paths.
func Summary(name plan.Backend, workspace string, gaps []Gap) string {
	var titles []string
	subjects := map[string][]string{}
	for _, gap := range gaps {
		title := gap.Title()
		if !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
		subject := cmp.Or(gap.Path, gap.Reason)
		if relative, err := filepath.Rel(workspace, gap.Path); err == nil && paths.Within(gap.Path, workspace) {
			subject = relative
		}
		if subject != "" {
			subjects[title] = append(subjects[title], subject)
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
