package backend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
)

func TestTheTableHasEachFeatureOnce(t *testing.T) {
	for i, row := range Table {
		if row.Feature != plan.Feature(i) {
			t.Errorf("row %d is for feature %d", i, row.Feature)
		}
	}
	if len(Table) != int(plan.FeatureCount) {
		t.Errorf("%d rows for %d features", len(Table), plan.FeatureCount)
	}
}

func TestTheManualShowsTheTable(t *testing.T) {
	page := "# Backends\n\n`make docs` writes this page from the code. " +
		"A lacking default is in the report's `unenforced`.\n" +
		"\n## Linux\n\n" + tableOf(plan.Container, plan.Landlock) +
		"\n## macOS and Windows\n\nNeither backend has run on its system.\n\n" + tableOf(plan.Seatbelt, plan.MXC)
	testhost.Generated(t, "../../docs/reference/backends.md", []byte(page))
}

func tableOf(first, second plan.Backend) string {
	table := fmt.Sprintf("| Wall | `%s` | `%s` |\n|---|---|---|\n", first, second)
	for _, row := range Table {
		a, _ := row.Support(first)
		b, _ := row.Support(second)
		if !a.Moot || !b.Moot {
			table += fmt.Sprintf("| %s | %s | %s |\n", row.Title, cell(a), cell(b))
		}
	}
	return strings.ReplaceAll(table, "(#", "(../hosts.md#")
}

func cell(s Support) string {
	switch {
	case s.Moot:
		return "does not apply"
	case !s.Provided && !s.ByListener:
		return "no: " + s.Without
	case s.ByLoopback:
		return fmt.Sprintf("yes; before Linux %s, under --net host or [without a listener](#without-a-listener), %s",
			s.FromABI.Linux(), s.Without)
	case s.ByListener && s.FromABI > 0:
		return fmt.Sprintf("yes; [without a listener](#without-a-listener) and before Linux %s, %s",
			s.FromABI.Linux(), s.Without)
	case s.ByListener:
		return "yes; [without a listener](#without-a-listener), " + s.Without
	case s.FromABI > 0:
		return fmt.Sprintf("from ABI %d (Linux %s); before that, %s", s.FromABI, s.FromABI.Linux(), s.Without)
	default:
		return "yes"
	}
}

func planWith(abi landlock.ABI, rules ...plan.Rule) *plan.Plan {
	base := plan.Rules{
		{Path: "/", Access: plan.Read},
		{Path: "/w", Access: plan.Write},
		{Path: "/w/hooks", Access: plan.Read, Reason: "a guard"},
	}
	return &plan.Plan{Workspace: "/w", LandlockABI: abi, Rules: append(base, rules...)}
}

func TestAMissingOptionalFeatureIsAnnounced(t *testing.T) {
	for _, c := range []struct {
		name        plan.Backend
		abi         landlock.ABI
		hostNetwork bool
		words       string
		lost        bool
	}{
		{name: plan.Container, abi: 0, words: "Landlock:", lost: true},
		{name: plan.Container, abi: 1, words: "Landlock:", lost: true},
		{name: plan.Container, abi: 2, words: ":"},
		{name: plan.Container, abi: 5, hostNetwork: true, words: "abstract sockets", lost: true},
		{name: plan.Container, abi: 6, hostNetwork: true, words: ":"},
		{name: plan.Landlock, abi: 9, words: "/w/hooks (a guard)", lost: true},
		{name: plan.Landlock, abi: 9, words: "loopback", lost: true},
		{name: plan.Landlock, abi: 9, hostNetwork: true, words: "loopback"},
		{name: plan.Landlock, abi: 1, words: "renames", lost: true},
		{name: plan.Landlock, abi: 2, words: "renames"},
		{name: plan.Landlock, abi: 5, words: "signals", lost: true},
		{name: plan.Landlock, abi: 6, words: "signals"},
		{name: plan.Landlock, abi: 8, words: "Unix sockets", lost: true},
		{name: plan.Landlock, abi: 9, words: "Unix sockets"},
	} {
		p := planWith(c.abi)
		p.HostNetwork = c.hostNetwork
		gaps, err := Check(c.name, p)
		if got := strings.Join(Lines(gaps), "\n"); err != nil || strings.Contains(got, c.words) != c.lost {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestAUsersRuleIsRefusedShortOfBestEffort(t *testing.T) {
	for _, rule := range []plan.Rule{
		{Path: "/w/secret", Access: plan.Deny, Origin: plan.User},
		{Path: "/w/hooks/inside-a-guard", Access: plan.Read, Origin: plan.User},
		{Path: "/w/keys", Access: plan.Deny, Required: true},
		{Path: "/x", Access: plan.Cow, Origin: plan.User},
		{Path: "/x", Access: plan.Cache, Origin: plan.User},
		{Path: "/x", Access: plan.Read, Origin: plan.User, Kind: plan.KindSocket},
	} {
		p := planWith(8, rule)
		if _, err := Check(plan.Container, p); err != nil {
			t.Errorf("%+v: the container backend says %v", rule, err)
		}
		if _, err := Check(plan.Landlock, p); err == nil || !strings.Contains(err.Error(), rule.Path) {
			t.Errorf("%+v: got %v", rule, err)
		}
		p.BestEffort = true
		if gaps, err := Check(plan.Landlock, p); err != nil || gaps[0].Path != rule.Path {
			t.Errorf("%+v: best effort gives %v, %v", rule, gaps, err)
		}
	}
}

func TestAMissingEssentialFeatureIsAnErrorEvenWithBestEffort(t *testing.T) {
	p := planWith(9)
	p.BestEffort = true
	if _, err := Check("toothless", p); err == nil || !strings.Contains(err.Error(), "confined writes") {
		t.Errorf("got %v", err)
	}
}

func TestASummaryNamesEachFeatureOnce(t *testing.T) {
	gaps := []Gap{{Feature: plan.FeatureLimits, Reason: "--cpus"}, {Feature: plan.FeatureSignals}}
	for _, path := range []string{"/w/a", "/elsewhere", "/w/c", "/w/d", "/w/e"} {
		gaps = append(gaps, Gap{Feature: plan.FeatureGuards, title: "guards", Path: path})
	}
	const want = "the landlock backend runs here without: limits on memory, processes and CPUs (--cpus); " +
		"confined signals; guards (a, /elsewhere, c, 2 more); see `cordon doctor`"
	if got := Summary(plan.Landlock, "/w", gaps); got != want {
		t.Errorf("got %q", got)
	}
}

func TestMXCRefusesWhatItIsNotKnownToHold(t *testing.T) {
	buried := planWith(0, plan.Rule{Path: "/w/sub/secret", Origin: plan.User})
	proxied := planWith(0)
	buried.Pins = []string{"/w/sub"}
	proxied.Routes.Publish = map[uint16]uint16{80: 80}
	for words, p := range map[string]*plan.Plan{"renamed": buried, "both directions": proxied} {
		if _, err := Check(plan.Seatbelt, p); err != nil {
			t.Error(err)
		}
		if _, err := Check(plan.MXC, p); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v", words, err)
		}
	}
}
