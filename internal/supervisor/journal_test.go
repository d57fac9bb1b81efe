package supervisor

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/report"
)

func closeLog(j *journal, log *denialLog, sandboxName string, status int) *report.Report {
	rec := NewRecorder(nil)
	rec.ExitCode = status
	j.sandboxName = sandboxName
	j.report(log, rec)
	return rec.Report
}

func refusal(target string, allow ...string) report.Event {
	return report.Event{Op: report.Connect, Target: target, Allow: allow}
}

func TestRefusalsAreCountedAndNamedAsFlags(t *testing.T) {
	var j journal
	j.Record(refusal("before.test:80"))
	log := j.open()
	j.Record(refusal("a.test:80", "--allow-host", "a.test"))
	j.Record(refusal("a.test:80", "--allow-host", "a.test"))
	j.Record(refusal("a.test:443", "--allow-host", "a.test"))
	j.Record(refusal("[2001:db8::7]:22", "--allow-host", "[2001:db8::7]:22"))
	j.Record(refusal("bad.test:80"))
	got := closeLog(&j, log, "dev", 0)

	want := []report.Denial{
		{Op: report.Connect, Target: "a.test:80", Count: 2, Allow: []string{"--allow-host", "a.test"}},
		{Op: report.Connect, Target: "a.test:443", Count: 1, Allow: []string{"--allow-host", "a.test"}},
		{Op: report.Connect, Target: "[2001:db8::7]:22", Count: 1, Allow: []string{"--allow-host", "[2001:db8::7]:22"}},
		{Op: report.Connect, Target: "bad.test:80", Count: 1, Allow: []string{}},
	}
	const advice = "--deny-host refused bad.test:80; the proxy refused hosts that these would allow: " +
		"cordon allow dev --allow-host a.test --allow-host '[2001:db8::7]:22'"
	if !reflect.DeepEqual(got.Denials, want) || !slices.Equal(got.Notices, []string{advice}) || got.Watched {
		t.Errorf("got %+v", got)
	}
}

func TestAFloodOfDenialsIsBounded(t *testing.T) {
	j := journal{watching: true}
	log := j.open()
	for i := range 2 * maxDenials {
		host := fmt.Sprintf("flood.test:%d", i)
		j.Record(refusal(host, "--allow-host", host))
		j.Denied(0, report.Denial{Op: report.Write, Target: fmt.Sprint("/", i)})
	}
	got := closeLog(&j, log, "", 0)
	if len(got.Denials) != 2*maxDenials || len(got.Notices) != 22 || !got.Watched {
		t.Fatalf("got %d denials, and %q", len(got.Denials), got.Notices)
	}
	if more := got.Notices[20]; more != "more was denied; the report lists the first 1000" {
		t.Errorf("got %q", more)
	}
	if hosts := got.Notices[21]; strings.Count(hosts, "--allow-host") != 20 || !strings.Contains(hosts, "lists more") {
		t.Errorf("got %q", hosts)
	}
}

func TestEachCommandGetsItsOwnDenials(t *testing.T) {
	j := journal{watching: true}
	logs := map[uint64]*denialLog{1: j.open(), 2: j.open()}
	j.claim(logs[1], 1)
	// The second command meets its denial before its mark is known.
	j.Denied(2, report.Denial{Op: report.Read, Target: "/2"})
	j.Denied(1, report.Denial{Op: report.Read, Target: "/1"})
	j.claim(logs[2], 2)
	for mark, log := range logs {
		got := closeLog(&j, log, "dev", 0)
		if len(got.Denials) != 1 || got.Denials[0].Target != fmt.Sprint("/", mark) ||
			!reflect.DeepEqual(got.NoticeDetails[0].Denial, &got.Denials[0]) {
			t.Errorf("command %d: got %+v", mark, got)
		}
	}
}

func TestAnUnreachableHostIsToldOnlyAfterAFailure(t *testing.T) {
	for status, want := range map[int]int{0: 0, 1: maxUnreachable} {
		var j journal
		log := j.open()
		for _, target := range []string{"a", "a", "b", "c", "d"} {
			j.Unreachable(target, errors.New("no route"))
		}
		if got := closeLog(&j, log, "", status); len(slices.Compact(got.Notices)) != want {
			t.Errorf("status %d: got %q", status, got.Notices)
		}
	}
}

func TestAListenerThatSeesNothingIsNotCalledWatching(t *testing.T) {
	j := journal{watching: true}
	j.SetUnavailable(errors.New("it is taken"))
	got := closeLog(&j, j.open(), "", 0)
	if got.Watched || !slices.Equal(got.Unenforced, []string{"denials could not be watched for: it is taken"}) {
		t.Errorf("got %+v", got)
	}
}

func TestEachRefusalIsToldOnceAndTheRestAtTheEnd(t *testing.T) {
	j := journal{runName: "run-1"}
	log := j.open()
	live := make(chan report.Notice, MaxLiveNotices)
	j.sendLive(log, Command{Notices: live})
	j.Record(refusal("pypi.org:443", "--allow-host", "pypi.org"))
	j.Record(refusal("pypi.org:80", "--allow-host", "pypi.org"))
	for i := range MaxLiveNotices {
		host := fmt.Sprintf("a.test:%d", i)
		j.Record(refusal(host, "--allow-host", host))
	}
	const first = "denied: connect pypi.org:443; to allow it, in the next run or after `cordon allow run-1`: " +
		"--allow-host pypi.org --allow-host files.pythonhosted.org"
	if n := <-live; n.Text != first || len(live) != MaxLiveNotices-1 {
		t.Errorf("got %q, and %d more", n.Text, len(live))
	}
	var shown []string
	rec := NewRecorder(func(n report.Notice) { shown = append(shown, n.Text) })
	j.report(log, rec)
	want := []string{"the proxy refused hosts that these would allow: --allow-host a.test:19"}
	if !slices.Equal(shown, want) || len(rec.Notices) != MaxLiveNotices+1 {
		t.Errorf("showed %q, and recorded %q", shown, rec.Notices)
	}
}
