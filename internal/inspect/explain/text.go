package explain

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/docker/go-units"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

// meanings words each access for a person.
var meanings = map[string]string{
	"deny":    "denied",
	"read":    "read-only",
	"private": "private: the host's files are hidden, and writes end with the run",
	"home":    "denied: the sandbox has a home folder of its own, which keeps tools' hidden folders",
	"cow":     "writable, but the writes are dropped",
	"cache":   "writable, and the writes are kept for this workspace apart from the host's copy",
	"write":   "writable",
}

// A table aligns rows, and keeps their cells from acting on a terminal.
type table struct{ *tabwriter.Writer }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = rawtext.Printable(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// list adds a row unless there are no items.
func (t table) list(title string, items []string) {
	if len(items) > 0 {
		t.row(title, strings.Join(items, ", "))
	}
}

// Write prints the answers if paths were asked about, and else the whole Plan.
func (e *Explanation) Write(out io.Writer) error {
	t := table{Writer: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	for _, answer := range e.Paths {
		e.writeAnswer(t, answer)
	}
	if len(e.Paths) == 0 {
		e.writePlan(t)
	}
	return t.Flush()
}

func (e *Explanation) writeAnswer(t table, a Answer) {
	verdict := a.RealPath + ": " + meanings[a.Access]
	if _, err := os.Lstat(a.RealPath); errors.Is(err, fs.ErrNotExist) {
		verdict += " (there is no such file now)"
	}
	t.row(verdict)
	t.row(fmt.Sprintf("  by the %s rule on %s: %s", a.Rule.Origin, a.Rule.Path, a.Rule.Reason))
	if a.Rule.Origin == plan.User.String() && len(e.PolicyFiles) > 0 {
		t.row("  as a flag, or as its key in " + strings.Join(e.PolicyFiles, " or "))
	}
	if a.Caveat != "" {
		t.row("  but " + a.Caveat)
	}
}

func (e *Explanation) writePlan(t table) {
	var forwarded []string
	for _, port := range e.Forward {
		forwarded = append(forwarded, fmt.Sprint(port))
	}
	t.row("backend", e.Backend)
	t.row("workspace", e.Workspace)
	t.row("starts in", e.Dir)
	t.list("policy files", e.PolicyFiles)
	t.list("held back", e.Reviewed)
	t.row("network", e.Net)
	t.list("  but for hosts", e.AllowHosts)
	t.list("  and never", e.DenyHosts)
	t.list("  only requests", e.AllowRequests)
	t.list("  never requests", e.DenyRequests)
	t.list("  only pushes", e.AllowPush)
	t.list("  secrets", e.Secrets)
	t.list("  published", e.Publish)
	t.list("  forwarded", forwarded)
	t.row("also allowed", orNone(e.allowed()))
	t.row("limits", orNone(e.limits()))
	t.row("scrubbed", orNone(e.Scrubbed))
	t.list("redacted", e.Redacted)
	for _, gap := range e.Unenforced {
		t.row("not enforced", gap)
	}
	for _, notice := range e.Notices {
		t.row("notice", notice)
	}
	t.row()
	t.row("ACCESS", "FROM", "PATH", "WHY")
	for _, rule := range e.Rules {
		t.row(rule.Access, rule.Origin, rule.Path, rule.Reason)
	}
}

func orNone(words []string) string { return cmp.Or(strings.Join(words, ", "), "none") }

func (e *Explanation) allowed() (words []string) {
	if e.Ptrace {
		words = append(words, "ptrace")
	}
	if e.Userns {
		words = append(words, "user namespaces")
	}
	return words
}

func (e *Explanation) limits() (words []string) {
	l := e.plan.Limits
	add := func(isSet bool, text string) {
		if isSet {
			words = append(words, text)
		}
	}
	add(l.Timeout > 0, l.Timeout.String())
	add(l.Memory > 0, units.BytesSize(float64(l.Memory))+" of memory")
	add(l.Pids > 0, fmt.Sprintf("%d processes", l.Pids))
	add(l.CPUs > 0, fmt.Sprintf("%g CPUs", l.CPUs))
	add(l.TmpSize > 0, units.BytesSize(float64(l.TmpSize))+" in all private folders")
	return words
}
