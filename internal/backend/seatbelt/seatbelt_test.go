//go:build unix

package seatbelt

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

func example() *plan.Plan {
	return &plan.Plan{Pins: []string{"/Users/me/app/.git"}, Rules: plan.Rules{
		{Path: "/", Access: plan.Read}, {Path: "/Users/me/.ssh"},
		{Path: "/Users/me/app", Access: plan.Write, IsDir: true},
		{Path: "/Users/me/app/.git/hooks", Access: plan.Read}, {Path: "/tmp", Access: plan.Private},
		{Path: "/tmp/agent", Access: plan.Read, Kind: plan.KindSocket},
	}}
}

func TestGoldenProfiles(t *testing.T) {
	host, proxied := example(), example()
	host.HostNetwork = true
	proxied.Routes = plan.Routes{ProxyPort: 50000, Publish: map[uint16]uint16{3000: 3000}}
	for name, p := range map[string]*plan.Plan{"none": example(), "host": host, "proxy": proxied} {
		text, err := Backend{}.Describe(p, nil)
		if err != nil {
			t.Fatal(err)
		}
		testhost.Golden(t, name+".sb", text)
	}
}

func TestTheProfileAgreesWithThePlan(t *testing.T) {
	path := rapid.Custom(func(t *rapid.T) string {
		name := rapid.SampledFrom([]string{"a", "a b", "ab", "@\")\n(allow default)"})
		names := rapid.SliceOfN(name, 0, 3).Draw(t, "names")
		top := rapid.SampledFrom([]string{"/tmp", "/Users"}).Draw(t, "top")
		return filepath.Join(top, filepath.Join(names...))
	})
	rapid.Check(t, func(t *rapid.T) {
		p := &plan.Plan{Rules: plan.Rules{{Path: "/", Access: plan.Read}}}
		for _, at := range slices.Sorted(slices.Values(rapid.SliceOfNDistinct(path, 0, 12, rapid.ID).Draw(t,
			"rules"))) {
			access := plan.Access(rapid.IntRange(int(plan.Deny), int(plan.Write)).Draw(t, "access"))
			p.Rules = append(p.Rules, plan.Rule{Path: at, IsDir: true, Access: access})
		}
		made, err := newProfile(p, "/scratch")
		if err != nil || strings.Contains(made.String(), "allow default") {
			t.Fatal(err, made)
		}
		allows := made.evaluator()
		for _, at := range rapid.SliceOfN(path, 20, 20).Draw(t, "paths") {
			rule := p.Rules.At(at)
			read, written := allows("file-read-data", resolved(at)), allows("file-write-data", resolved(at))
			if read == rule.Hides() || written != (rule.Access == plan.Write) {
				t.Fatalf("%q is under %+v, yet read is %v and write %v", at, rule, read, written)
			}
		}
	})
}

func TestGuardsStayInPlaceAndTerminalsClosed(t *testing.T) {
	p := example()
	p.Rules = append(p.Rules, plan.Rule{Path: "/dev/tty"})
	p.Watch.SetAside = []string{"/Users/me/app/.git/commondir"}
	made, err := newProfile(p, "/tmp/own")
	if err != nil {
		t.Fatal(err)
	}
	allows := made.evaluator()
	for act, want := range map[string]bool{
		"write-unlink /Users/me/app/.git": false, "write-unlink /Users/me/app": false,
		"write-unlink /Users/me/app/.git/index": true,
		"write-create /Users/me/app/.git/hooks": false, "read-metadata /private/tmp": true,
		"read-data /private/tmp":          false,
		"write-create /private/tmp/own/x": true, "read-data /dev/ttys001": false, "write-data /dev/null": true,
		"write-data /dev/tty": false, "write-create /Users/me/app/.git/commondir": false,
	} {
		if operation, path, _ := strings.Cut(act, " "); allows("file-"+operation, path) != want {
			t.Errorf("%s: want %v", act, want)
		}
	}
}

func TestWhatNoProfileCanSayIsRefused(t *testing.T) {
	for words, change := range map[string]func(*plan.Plan){
		"is no path":       func(p *plan.Plan) { p.Rules[1].Path += "/" },
		"keeps its number": func(p *plan.Plan) { p.Routes.Publish = map[uint16]uint16{1: 2} },
		"512 KiB":          func(p *plan.Plan) { p.Rules[1].Path += strings.Repeat("x", maxBytes) },
	} {
		p := example()
		change(p)
		if _, err := newProfile(p, "/own"); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v", words, err)
		}
	}
}

// The fake launcher confines nothing: this is about starting and status.
func TestTheProcessGroupEndsWithTheCommand(t *testing.T) {
	dir := t.TempDir()
	p := example()
	launcher := filepath.Join(dir, "launcher")
	resolve := func() (*plan.Plan, error) { return p, nil }
	if _, err := open(t.Context(), launcher, t.TempDir(), resolve); !errors.As(err, new(*backend.Unavailable)) {
		t.Fatalf("with no launcher: %v", err)
	}
	reader, writer, err := os.Pipe()
	testhost.Must(t, err)
	const fakeLauncher = "#!/bin/sh\nuntil [ \"$1\" = -- ]; do shift; done; shift; exec \"$@\""
	testhost.Must(t, os.WriteFile(launcher, []byte(fakeLauncher), 0o755))
	sb, err := open(t.Context(), launcher, t.TempDir(), resolve)
	if err != nil {
		t.Fatal(err)
	}
	script := `echo "$TMPDIR"; touch "$TMPDIR/x" || exit; sleep 1000 & exit 7`
	process, err := sb.Start(backend.Command{
		Args: []string{"sh", "-c", script}, Env: sb.Environ(p), Dir: dir,
		Streams: [3]*os.File{reader, writer, writer},
	})
	writer.Close()
	if err != nil {
		t.Fatal(err)
	}
	if event := <-process.Events(); event != (backend.Event{Kind: backend.Exited, Code: 7}) {
		t.Errorf("got %+v", event)
	}
	if len(process.Events()) > 0 {
		t.Error("the tree is drained while a background process lives")
	}
	sb.Close()
	var said strings.Builder
	if _, err := reader.WriteTo(&said); err != nil { // It ends with the last writer.
		t.Fatal(err)
	}
	_, err = os.Stat(strings.TrimSpace(said.String()))
	if !errors.Is(err, syscall.ENOENT) || !strings.Contains(said.String(), "cordon-") {
		t.Errorf("the private folder %q: %v", &said, err)
	}
}
