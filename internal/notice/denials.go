package notice

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
	"github.com/cordon-sandbox/cordon/report"
)

// maxNamed bounds the denials that notices name. The report lists the rest.
const maxNamed = 20

// Denied describes one denial and the flags that lift it, in a line that is safe on a terminal.
func Denied(d report.Denial) report.Notice { return DeniedNow(d, Reach{}) }

// A Reach has the name by which `cordon allow` reaches a named sandbox or a single run, if it does.
type Reach struct{ Sandbox, Run string }

// advice ends a line that offers flags. They come last, so that they can be copied up to the end of the line.
func (r Reach) advice(flags ...string) string {
	quoted := shellword.Join(flags)
	switch {
	case !slices.Contains([]string{"--allow-host", "--forward", "--publish"}, flags[0]):
		return ": " + quoted
	case r.Sandbox != "":
		return ": cordon allow " + r.Sandbox + " " + quoted
	case r.Run != "":
		return ", in the next run or after `cordon allow " + r.Run + "`: " + quoted
	default:
		return ": " + quoted
	}
}

// DeniedNow is Denied for a command that still runs.
func DeniedNow(d report.Denial, reach Reach) report.Notice {
	text := fmt.Sprintf("denied: %s %s", d.Op, shellword.Quote(d.Target))
	if slices.Equal(d.Allow, []string{"--allow-userns"}) {
		text += " for a user namespace, as a program's own sandbox needs"
	}
	if d.Count > 1 {
		text += fmt.Sprintf(" (%d times)", d.Count)
	}
	caution := ""
	if d.Caution != "" {
		caution = " (" + d.Caution + ")"
	}
	switch {
	case len(d.Allow) == 0 && IsAboutHost(d):
		text += "; a --deny-host rule refuses it"
	case len(d.Allow) == 0:
		text += "; no flag allows it"
	default:
		text += "; to allow it" + caution + reach.advice(d.Allow...)
	}
	return report.Notice{Code: report.CodeDenied, Level: report.Info, Text: text, Denial: &d}
}

// IsAboutHost reports whether d is of a name or a port, and not of a file, a Unix socket or a call.
func IsAboutHost(d report.Denial) bool {
	_, _, err := net.SplitHostPort(d.Target)
	return d.Op == report.Lookup || d.Op == report.Connect && err == nil && !strings.ContainsAny(d.Target, "/@")
}

// Denials describes the first few of a list. truncated says that the list itself is incomplete.
func Denials(denials []report.Denial, truncated bool) []report.Notice {
	var notices []report.Notice
	for _, d := range firstFew(denials) {
		notices = append(notices, Denied(d))
	}
	switch rest := len(denials) - len(notices); {
	case truncated:
		return append(notices,
			info(report.CodeMoreDenied, "more was denied; the report lists the first %d", len(denials)))
	case rest > 0:
		return append(notices, info(report.CodeMoreDenied, "and %d more denials, which the report lists", rest))
	default:
		return notices
	}
}

// HostsRefused sums up the proxy's refusals, of which there must be some. If sandboxName is
// set, the flags that would allow the hosts are given as a `cordon allow` command.
func HostsRefused(denials []report.Denial, truncated bool, sandboxName string) report.Notice {
	var denied, flags []string
	for _, d := range denials {
		switch flag := shellword.Join(d.Allow); {
		case flag == "":
			denied = append(denied, d.Target)
		case !slices.Contains(flags, flag):
			flags = append(flags, flag)
		}
	}
	var parts []string
	if len(denied) > 0 {
		parts = append(parts, "--deny-host refused "+strings.Join(firstFew(denied), ", "))
	}
	if len(denied) > maxNamed || len(flags) > maxNamed || truncated {
		parts = append(parts, "--report lists more")
	}
	// The flags come last, so that they can be copied up to the end of the line.
	if len(flags) > 0 {
		advice := strings.Join(firstFew(flags), " ")
		if sandboxName != "" {
			advice = "cordon allow " + sandboxName + " " + advice
		}
		parts = append(parts, "the proxy refused hosts that these would allow: "+advice)
	}
	return info(report.CodeHostsRefused, "%s", strings.Join(parts, "; "))
}

// HostUnreachable tells why an allowed target could not be reached, which few clients show.
func HostUnreachable(target string, err error) report.Notice {
	return info(report.CodeHostUnreachable, "%s is allowed, but cannot be reached: %v", target, err)
}

// ConnectionsReset counts the connections that still held the command's data after the time given.
func ConnectionsReset(count int, after time.Duration) report.Notice {
	return info(report.CodeConnectionsReset,
		"reset %d connections whose other end had not taken the command's data %v after it ended", count, after)
}

func firstFew[T any](list []T) []T { return list[:min(len(list), maxNamed)] }
