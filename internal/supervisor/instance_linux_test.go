package supervisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/choose"
	"github.com/cordon-sandbox/cordon/internal/backend/fake"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/input"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// A rig is a home with a workspace in it, and a sandbox of the fake backend.
type rig struct {
	t         *testing.T
	workspace string
	sandbox   *fake.Sandbox
	// refusing are tried before the backend that works.
	refusing choose.Candidates
}

func newRig(t *testing.T) *rig {
	home, err := filepath.EvalSymlinks(t.TempDir())
	testhost.Must(t, err)
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Setenv(env.SandboxVariable, "")
	r := &rig{t: t, workspace: filepath.Join(home, "project"), sandbox: fake.NewSandbox()}
	testhost.Must(t, os.Mkdir(r.workspace, 0o755))
	return r
}

func (r *rig) request(args ...string) control.Request {
	return control.Request{Args: args, Dir: r.workspace, Env: []string{"PATH=/bin", "A_TOKEN=hush"}}
}

func (r *rig) open(request control.Request, rec *Recorder) (*Instance, error) {
	inputs, err := input.New(request)
	testhost.Must(r.t, err)
	return open(r.t.Context(), request, inputs, append(r.refusing, fake.Backend{Sandbox: r.sandbox}), rec)
}

// runOnce is RunOnce in the fake backend.
func (r *rig) runOnce(ctx context.Context, c Command, rec *Recorder) error {
	in, err := r.open(c.Request, rec)
	if err != nil {
		return err
	}
	return in.runAndClose(ctx, c, rec)
}

func (r *rig) openNamed(p policy.Policy) *Instance {
	request := r.request()
	request.Name = "dev"
	request.Policy = p
	in, err := r.open(request, NewRecorder(nil))
	testhost.Must(r.t, err)
	return in
}

// run has act play the part of the command and its caller.
func (r *rig) run(
	ctx context.Context,
	run Runner,
	request control.Request,
	act func(*fake.Process, Job),
) *report.Report {
	rec := NewRecorder(nil)
	started := func(job Job) { act(<-r.sandbox.Started, job) }
	return rec.Finish(run(ctx, Command{Request: request, Started: started}, rec))
}

func (r *rig) wantCalls(want ...string) {
	r.t.Helper()
	if got := r.sandbox.Calls(); !slices.Equal(got, want) {
		r.t.Errorf("the sandbox was asked %q, want %q", got, want)
	}
}

func exit(status int) func(*fake.Process, Job) {
	return func(p *fake.Process, _ Job) { p.Post(backend.Exited, status) }
}

func dieOf(signal syscall.Signal) func(*fake.Process, Job) {
	return func(p *fake.Process, job Job) {
		job.Signal(signal)
		p.Post(backend.Killed, int(signal))
	}
}

func wantEnd(t *testing.T, got *report.Report, outcome report.Outcome, status int, code report.Code) {
	t.Helper()
	if got.Outcome != outcome || got.ExitCode != status || got.Code != code {
		t.Errorf("got %+v, want %s with status %d and code %q", got, outcome, status, code)
	}
}

func codes(result *report.Report) []report.Code {
	var found []report.Code
	for _, n := range result.NoticeDetails {
		found = append(found, n.Code)
	}
	return found
}

func TestASingleRunIsOpenRunClose(t *testing.T) {
	r := newRig(t)
	got := r.run(t.Context(), r.runOnce, r.request("make"), func(p *fake.Process, _ Job) {
		if c := p.Command; !c.Only || c.Dir != r.workspace || slices.Contains(c.Env, "A_TOKEN=hush") {
			t.Errorf("the backend was given %+v", c)
		}
		p.Post(backend.Exited, 3)
	})
	wantEnd(t, got, report.Exited, 3, "")
	if !slices.Equal(got.Scrubbed, []string{"A_TOKEN"}) {
		t.Errorf("the report lists %q as scrubbed", got.Scrubbed)
	}
	r.wantCalls("start make", "signal 9 to tree", "close")
}

func TestWhatOutlivesACommand(t *testing.T) {
	const term, cont, kill = "signal 15 to tree", "signal 18 to tree", "signal 9 to tree"
	for name, test := range map[string]struct {
		act           func(*fake.Process, Job)
		single, named []string
	}{
		"it exits": {act: exit(0), single: []string{kill}},
		"SIGTERM": {
			act:    dieOf(syscall.SIGTERM),
			single: []string{"signal 15 to command", term, cont, kill},
			named:  []string{"signal 15 to command", term, cont, kill},
		},
		"SIGINT": {
			act:    dieOf(syscall.SIGINT),
			single: []string{"signal 2 to group", kill},
			named:  []string{"signal 2 to group", term, cont, kill},
		},
		"SIGUSR1": {
			act:    dieOf(syscall.SIGUSR1),
			single: []string{"signal 10 to command", kill},
			named:  []string{"signal 10 to command"},
		},
		"a SIGINT of its own": {
			act:    func(p *fake.Process, _ Job) { p.Post(backend.Killed, 2) },
			single: []string{kill},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t)
				r.run(t.Context(), r.runOnce, r.request("x"), test.act)
				r.wantCalls(slices.Concat([]string{"start x"}, test.single, []string{"close"})...)

				r = newRig(t)
				in := r.openNamed(policy.Policy{})
				defer in.Close(NewRecorder(nil))
				r.run(t.Context(), in.Run, r.request("x"), test.act)
				r.wantCalls(append([]string{"start x"}, test.named...)...)
			})
		})
	}
}

func TestATimeoutLeavesTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		request := r.request("sleep")
		request.Policy.Limits.Timeout = policy.Duration(time.Minute)
		// A command that stops over and over, with a caller that never looks, must not hold up the clock.
		got := r.run(t.Context(), r.runOnce, request, func(p *fake.Process, _ Job) {
			for range 10 {
				p.Post(backend.Stopped, int(syscall.SIGSTOP))
			}
		})
		wantEnd(t, got, report.Timeout, report.StatusTimeout, "")
		if got.DurationSeconds != (time.Minute+Grace).Seconds() ||
			!slices.Equal(codes(got), []report.Code{report.CodeTimedOut}) {
			t.Errorf("got %+v", got)
		}
		r.wantCalls("start sleep", "signal 15 to tree", "signal 18 to tree", "signal 9 to tree", "close")
	})
}

func TestAnInterruptionIsReportedAsItsSignal(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(Interrupted{Signal: syscall.SIGHUP})
	wantEnd(t, r.run(ctx, r.runOnce, r.request("x"), nil), report.Signalled, 129, "")
	r.wantCalls("close")

	r = newRig(t)
	ctx, cancel = context.WithCancelCause(t.Context())
	wantEnd(
		t,
		r.run(ctx, r.runOnce, r.request("x"), func(*fake.Process, Job) { cancel(nil) }),
		report.Signalled,
		137,
		"",
	)
	r.wantCalls("start x", "signal 9 to tree", "close")
}

func TestTheEndOfASandboxExplainsItsCommands(t *testing.T) {
	vanish := func(p *fake.Process, _ Job) { p.Vanish() }
	guardLost := report.WithCode(report.CodeGuardLost, errors.New("a guard is gone"))
	for name, test := range map[string]struct {
		act      func(*fake.Process, Job)
		startErr error
		last     backend.Status
		outcome  report.Outcome
		status   int
		code     report.Code
	}{
		"killed": {act: vanish, outcome: report.Signalled, status: 137, code: report.CodeSandboxKilled},
		"a lost guard": {
			act: vanish, last: backend.Status{Err: guardLost},
			outcome: report.Signalled, status: 137, code: report.CodeGuardLost,
		},
		"starved":     {act: vanish, last: backend.Status{OOMKills: 1}, outcome: report.OOM, status: 137},
		"it failed":   {act: exit(2), last: backend.Status{OOMKills: 1}, outcome: report.OOM, status: 2},
		"it survived": {act: exit(0), last: backend.Status{OOMKills: 1}, outcome: report.Exited},
		"no program": {
			startErr: report.WithCode(report.CodeNotFound, errors.New("x: command not found")),
			outcome:  report.SetupFailed, status: 127, code: report.CodeNotFound,
		},
		"no memory to start": {
			startErr: errors.New("it died"), last: backend.Status{OOMKills: 1},
			outcome: report.SetupFailed, status: 125, code: report.CodeLimitReached,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sandbox.StartErr = test.startErr
			r.sandbox.Last = test.last
			wantEnd(t, r.run(t.Context(), r.runOnce, r.request("x"), test.act), test.outcome, test.status, test.code)
		})
	}
}

func TestServicesCloseInReverse(t *testing.T) {
	r := newRig(t)
	r.sandbox.Last.Notices = []report.Notice{notice.SetAside("/x", "y")}
	request := r.request("x")
	rec := NewRecorder(nil)
	in, err := r.open(request, rec)
	testhost.Must(t, err)
	started := func(Job) {
		in.journal.Record(report.Event{Op: report.Connect, Target: "a.test:80"})
		testhost.Must(t, os.WriteFile(filepath.Join(r.workspace, ".envrc"), nil, 0o644))
		(<-r.sandbox.Started).Post(backend.Exited, 0)
	}
	got := rec.Finish(in.runAndClose(t.Context(), Command{Request: request, Started: started}, rec))
	want := []report.Code{report.CodeChangesHeld, report.CodeSetAside, report.CodeHostsRefused}
	if !slices.Equal(codes(got), want) || !slices.Equal(got.Notices, report.Texts(got.NoticeDetails)) {
		t.Errorf("got %+v, want the codes %q", got, want)
	}
}

func TestAFallbackThatLosesNoWallIsOnlyReported(t *testing.T) {
	r := newRig(t)
	r.refusing = choose.Candidates{
		fake.Backend{Refusal: &backend.Unavailable{Refused: "namespaces", Err: syscall.EPERM}},
	}
	got := r.run(t.Context(), r.runOnce, r.request("x"), exit(0))
	if len(got.Notices) > 0 || !strings.HasPrefix(strings.Join(got.Unenforced, ""), "this host refuses namespaces") {
		t.Errorf("got %+v", got)
	}
}

func TestABadRequestStartsNothing(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*control.Request)
		code   report.Code
	}{
		"no program": {func(r *control.Request) { r.Args = nil }, report.CodeBadRequest},
		"a NUL":      {func(r *control.Request) { r.Env = []string{"A=\x00"} }, report.CodeBadRequest},
		"no path":    {func(r *control.Request) { r.Policy.Files.Write = []string{"missing"} }, report.CodeBadPolicy},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			request := r.request("x")
			test.change(&request)
			wantEnd(t, r.run(t.Context(), r.runOnce, request, nil), report.SetupFailed, 125, test.code)
			if slices.Contains(r.sandbox.Calls(), "start x") {
				t.Error("it started")
			}
		})
	}
}

func TestANamedSandboxTightensBetweenCommands(t *testing.T) {
	r := newRig(t)
	in := r.openNamed(policy.Policy{Files: policy.Files{Deny: []string{"**/*.key"}}})
	key := filepath.Join(r.workspace, "new.key")
	r.run(t.Context(), in.Run, r.request("first"), exit(0))
	testhost.Must(t, os.WriteFile(key, nil, 0o600))
	r.run(t.Context(), in.Run, r.request("second"), exit(0))
	in.Close(NewRecorder(nil))
	r.wantCalls("start first", "restrict "+key, "start second", "signal 15 to all", "signal 18 to all", "close")
	wantEnd(t, r.run(t.Context(), in.Run, r.request("late"), nil), report.SetupFailed, 125, report.CodeSandboxEnded)
}

func TestANamedSandboxTakesNoMoreFromACommand(t *testing.T) {
	r := newRig(t)
	in := r.openNamed(policy.Policy{})
	defer in.Close(NewRecorder(nil))
	for _, widen := range []func(*control.Request){
		func(r *control.Request) { r.Unconfined = true },
		func(r *control.Request) { r.ReadOnly = true },
		func(r *control.Request) { r.Policy.Net.Mode = policy.NetHost },
		func(r *control.Request) { r.Policy.Files.Deny = []string{"x"} },
	} {
		request := r.request("x")
		widen(&request)
		wantEnd(t, r.run(t.Context(), in.Run, request, nil), report.SetupFailed, 125, report.CodeBadRequest)
	}
	r.wantCalls()
}

func TestEachCommandOfANamedSandboxHasItsOwnEnvironment(t *testing.T) {
	r := newRig(t)
	in := r.openNamed(policy.Policy{})
	defer in.Close(NewRecorder(nil))
	plain := r.request("x")
	passing, other, elsewhere := plain, plain, plain
	passing.Policy.Env.Pass = []string{"A_TOKEN"}
	other.Env = []string{"PATH=/sbin"}
	elsewhere.Dir = "/usr"
	for i, request := range []control.Request{plain, passing, plain, plain, other, plain, elsewhere} {
		got := r.run(t.Context(), in.Run, request, func(p *fake.Process, _ Job) {
			c := p.Command
			hasToken := slices.Contains(c.Env, "A_TOKEN=hush")
			if c.Dir != request.Dir || c.Env[0] != request.Env[0] || hasToken != (request.Policy.Env.Pass != nil) {
				t.Errorf("command %d got %q in %s", i, c.Env, c.Dir)
			}
			p.Post(backend.Exited, 0)
		})
		want := request.Policy.Env.Pass == nil && len(request.Env) > 1
		if slices.Contains(got.Scrubbed, "A_TOKEN") != want {
			t.Errorf("command %d has %q as scrubbed", i, got.Scrubbed)
		}
	}
}
