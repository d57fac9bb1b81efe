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
	"cow":     "writable, but the writes are dropped",
	"cache":   "writable, and the writes are kept for this workspace apart from the host's copy",
	"write":   "writable",
}

// Write prints the answers if paths were asked about, and else the whole Plan.
func (e *Explanation) Write(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = rawtext.Printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	for _, a := range e.Paths {
		if _, err := os.Lstat(a.RealPath); errors.Is(err, fs.ErrNotExist) {
			row(a.RealPath + ": " + meanings[a.Access] + " (there is no such file now)")
		} else {
			row(a.RealPath + ": " + meanings[a.Access])
		}
		row(fmt.Sprintf("  by the %s rule on %s: %s", a.Rule.Origin, a.Rule.Path, a.Rule.Reason))
		if a.Rule.Origin == plan.User.String() && len(e.PolicyFiles) > 0 {
			row("  as a flag, or as its key in " + strings.Join(e.PolicyFiles, " or "))
		}
		if a.Caveat != "" {
			row("  but " + a.Caveat)
		}
	}
	if len(e.Paths) > 0 {
		return table.Flush()
	}
	row("backend", e.Backend)
	row("workspace", e.Workspace)
	row("starts in", e.Dir)
	if len(e.PolicyFiles) > 0 {
		row("policy files", strings.Join(e.PolicyFiles, ", "))
	}
	if len(e.Held) > 0 {
		row("held back", strings.Join(e.Held, ", "))
	}
	row("network", e.Net)
	for i, list := range [][]string{e.AllowHosts, e.DenyHosts, e.Publish, strings.Fields(strings.Trim(fmt.Sprint(e.Forward), "[]"))} {
		if len(list) > 0 {
			row([]string{"  but for hosts", "  and never", "  published", "  forwarded"}[i], strings.Join(list, ", "))
		}
	}
	row("also allowed", orNone(e.allowed()))
	row("limits", orNone(e.limits()))
	row("scrubbed", orNone(e.Scrubbed))
	for _, gap := range e.Unenforced {
		row("not enforced", gap)
	}
	for _, notice := range e.Notices {
		row("notice", notice)
	}
	row()
	row("ACCESS", "FROM", "PATH", "WHY")
	for _, rule := range e.Rules {
		row(rule.Access, rule.Origin, rule.Path, rule.Reason)
	}
	return table.Flush()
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
	add(l.TmpSize > 0, units.BytesSize(float64(l.TmpSize))+" in each private folder")
	return words
}
