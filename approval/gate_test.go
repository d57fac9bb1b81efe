//go:build linux

package approval_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/approval"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
)

func TestMain(m *testing.M) { testhost.InWorkspace(m) }

// A rig is a gate with a person who gives answers in turn, and then says no.
type rig struct {
	*approval.Gate
	t                  *testing.T
	workspace, outside string
	answers            []approval.Choice
	asked              []approval.Question
}

func newRig(t *testing.T, mode policy.ApprovalMode, options approval.Options) *rig {
	t.Helper()
	top, err := os.MkdirTemp(os.Getenv("HOME"), "rig")
	r := &rig{t: t, workspace: filepath.Join(top, "ws"), outside: filepath.Join(top, "out")}
	testhost.Must(t,
		errors.Join(err, os.MkdirAll(filepath.Join(r.workspace, "sub"), 0o755), os.Mkdir(r.outside, 0o755)))
	options.Dir = r.workspace
	options.Policy.Approval.Mode = mode
	options.Policy.Env.Set = map[string]string{"OUT": r.outside}
	if options.Ask == nil {
		options.Ask = func(_ context.Context, q approval.Question) (a approval.Answer, _ error) {
			r.asked = append(r.asked, q)
			if len(r.answers) > 0 {
				a.Choice, r.answers = r.answers[0], r.answers[1:]
			}
			a.Message = "use make"
			return a, nil
		}
	}
	r.Gate, err = approval.New(t.Context(), options)
	testhost.Must(t, err)
	t.Cleanup(func() {
		_, err := r.Close()
		testhost.Must(t, err)
	})
	return r
}

func sh(text string) approval.Request { return approval.Request{Args: []string{"sh", "-c", text}} }

func adding(files ...string) approval.Request {
	return approval.Request{Args: []string{"apply_patch",
		"*** Begin Patch\n*** Add File: " + strings.Join(files, "\n*** Add File: ") + "\n*** End Patch"}}
}

// run expects just as many questions as it has answers.
func (r *rig) run(request approval.Request, status int, answers ...approval.Choice) approval.Result {
	r.t.Helper()
	r.answers = answers
	r.asked = nil
	result, err := r.Run(r.t.Context(), request)
	if err != nil || result.Metadata.ExitCode != status || len(r.asked) != len(answers) {
		r.t.Fatalf("%q: got %+v, %v, after %d questions", request.Args, result, err, len(r.asked))
	}
	return result
}

// took reports whether a file is there, and removes it.
func took(dir, name string) bool { return os.Remove(filepath.Join(dir, name)) == nil }

func TestDecisions(t *testing.T) {
	rules := policy.Approval{
		Allow:  []policy.Prefix{{"npm", "test"}, {"git"}},
		Ask:    []policy.Prefix{{"git", "push"}, {"cat", "x"}},
		Reject: []policy.Prefix{{"git", "push", "-f"}},
	}
	more := sh("ls")
	more.Allow = []string{"--net", "host"}
	unknown := sh("ls")
	unknown.Allow = []string{"--preset", "workspace"}
	// In suggest, auto-edit, the three that run, and never.
	cases := []struct {
		request approval.Request
		want    string
	}{
		{sh("ls | wc"), "run run run run"},
		{sh("make"), "ask ask run run"},
		{sh("ls '"), "ask ask run run"},
		{sh("cd sub && npm test -- -u | tail"), "run run run run"},
		{sh("npm test; make"), "ask ask run run"},
		{sh("npm test >f"), "ask ask run run"},
		{sh("npm tests"), "ask ask run run"},
		{sh("./git log"), "ask ask run run"},
		{sh("echo $(env /usr/bin/git push)"), "ask ask ask reject"},
		{sh("cat x"), "ask ask ask reject"},
		{sh("ls && git push -f x"), "reject reject reject reject"},
		{adding("sub/a"), "ask run run run"},
		{adding("a", "../out/a"), "ask ask run run"},
		{adding("link/a"), "ask ask run run"},
		{adding(".git/hooks/a"), "ask ask run run"},
		{sh("cd ../out && apply_patch <<E\n" + adding("a").Args[1] + "\nE"), "ask ask run run"},
		{more, "ask ask ask reject"},
		{unknown, "reject reject reject reject"},
		{approval.Request{Args: []string{"apply_patch"}}, "reject reject reject reject"},
		{approval.Request{}, "reject reject reject reject"},
	}
	for mode, column := range map[policy.ApprovalMode]int{
		"": 0, "suggest": 0, "auto-edit": 1, "full-auto": 2, "on-request": 2, "on-failure": 2, "never": 3,
	} {
		r := newRig(t, mode, approval.Options{Policy: policy.Policy{Approval: rules}})
		testhost.Must(t, errors.Join(os.Symlink(r.outside, filepath.Join(r.workspace, "link")),
			exec.Command("git", "init", "-q", r.workspace).Run()))
		for _, c := range cases {
			got, err := r.Check(t.Context(), c.request)
			if err != nil || string(got.Decision) != strings.Fields(c.want)[column] || got.Reason == "" {
				t.Errorf("%s: %q: got %+v, %v", mode, c.request.Args, got, err)
			}
		}
	}
}

func TestAHarmlessCommandCanNeitherWriteNorConnect(t *testing.T) {
	tools, err := os.MkdirTemp(os.Getenv("HOME"), "tools")
	testhost.Must(t, errors.Join(err,
		os.WriteFile(filepath.Join(tools, "ls"), []byte("#!/bin/sh\necho started; touch made "+tools+
			"/made || { readlink /proc/self/ns/net; exit 1; }\n"), 0o755)))
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	r := newRig(t, "suggest", approval.Options{Policy: policy.Policy{Preset: policy.PresetStrict,
		Files: policy.Files{Write: []string{tools}}, Net: policy.Net{Mode: policy.NetHost}}})
	network, err := os.Readlink("/proc/self/ns/net")
	testhost.Must(t, err)
	got := r.run(sh("ls"), 1)
	if !strings.HasPrefix(got.Stdout, "started\nnet:") || strings.Contains(got.Stdout, network) ||
		took(r.workspace, "made") || took(tools, "made") {
		t.Errorf("got %+v", got)
	}
	r.run(sh("ls; exit"), 0, approval.Yes)
	if !took(r.workspace, "made") || !took(tools, "made") {
		t.Error("approved, it cannot write either")
	}
}

func TestAnswers(t *testing.T) {
	r, touch := newRig(t, "suggest", approval.Options{}), sh("touch ran; touch $OUT/ran")
	for _, answers := range [][]approval.Choice{{approval.No}, {approval.Stop}, {approval.Explain, approval.No},
		{approval.Outside}, {99}} {
		got := r.run(touch, 125, answers...)
		if took(r.workspace, "ran") || got.OutputText != "aborted" || got.Metadata.Error != "needs approval" ||
			got.Stop != (answers[0] == approval.Stop) {
			t.Errorf("%v: got %+v", answers, got)
		}
		if answers[0] == approval.Explain && (len(r.asked[1].Explanation) == 0 || got.Message != "use make") {
			t.Errorf("got %+v after %+v", got, r.asked[1])
		}
	}
	r.run(touch, 1, approval.Yes)
	if !took(r.workspace, "ran") || took(r.outside, "ran") {
		t.Error("a yes does not run it in the sandbox")
	}
	failing := newRig(t, "suggest", approval.Options{
		Ask: func(context.Context, approval.Question) (approval.Answer, error) {
			return approval.Answer{Choice: approval.Yes}, errors.New("the window closed")
		},
	})
	got := failing.run(touch, 125)
	if !strings.Contains(got.Metadata.Reason, "the window closed") || took(failing.workspace, "ran") {
		t.Errorf("got %+v", got)
	}
}

func TestAlwaysIsExact(t *testing.T) {
	r := newRig(t, "suggest", approval.Options{})
	r.run(sh("touch a"), 0, approval.Always)
	r.run(sh("touch a"), 0)
	r.run(sh("touch b"), 125, approval.No)
	elsewhere, wider := sh("touch a"), sh("touch a")
	elsewhere.Dir = "sub"
	wider.Allow = []string{"--write", "../out"}
	r.run(elsewhere, 125, approval.No)
	r.run(wider, 125, approval.No)

	r.run(adding("x", "y"), 0, approval.Always)
	took(r.workspace, "x")
	r.run(adding("./x"), 0)
	r.run(adding("y", "z"), 125, approval.No)
	// The same name, but another file.
	took(r.workspace, "x")
	testhost.Must(t, os.Symlink("a", filepath.Join(r.workspace, "x")))
	r.run(adding("x"), 125, approval.No)
}

func TestRetries(t *testing.T) {
	t.Setenv("A_TOKEN", "hush")
	r := newRig(t, "on-failure", approval.Options{Share: true})
	write := sh("echo $A_TOKEN$CORDON_SANDBOX; touch $OUT/a && ! touch $OUT/../b")
	r.run(sh("echo Permission denied >&2; exit 1"), 1)
	r.run(sh("touch $OUT/a; true"), 0)
	got := r.run(write, 1, approval.No)
	if len(got.Denials) != 1 || got.Message != "use make" ||
		!slices.Equal(r.asked[0].Allow, []string{"--write", r.outside}) {
		t.Errorf("got %+v after %+v", got, r.asked)
	}
	if got := r.run(write, 0, approval.Yes); !took(r.outside, "a") || got.Stdout != "container\n" {
		t.Errorf("with the permission: %+v", got)
	}
	if got := r.run(write, 1, approval.Outside); !took(r.outside, "../b") || got.Stdout != "hush\n" {
		t.Errorf("outside: %+v", got)
	}
	r.run(write, 0, approval.Always)
	r.run(write, 0)
	r.run(sh("touch $OUT/c"), 1, approval.No)

	// Nothing can be allowed, so only outside is offered.
	r.run(sh("touch ~/.local/state/cordon/x"), 1, approval.Yes)
	choices := r.asked[0].Choices
	if slices.Contains(choices, approval.Yes) || !slices.Contains(choices, approval.Outside) {
		t.Errorf("got %v", choices)
	}
	// The directory is closed, so the first denial is of reading it.
	r.run(adding("a", r.outside+"/patched"), 0, approval.Yes, approval.Yes)
	if !took(r.outside, "patched") {
		t.Error("the patch was not retried")
	}
	newRig(t, "full-auto", approval.Options{}).run(write, 1)
	newRig(t, "never", approval.Options{AskOnFailure: true}).run(write, 1)
}

func TestARetryGetsItsInputAgain(t *testing.T) {
	r := newRig(t, "on-failure", approval.Options{})
	text := strings.Repeat("line\n", 100000)
	for _, input := range []io.Reader{strings.NewReader(text), struct{ io.Reader }{strings.NewReader(text)}} {
		request := sh("tee $OUT/copy >/dev/null")
		request.Stdin = input
		r.run(request, 0, approval.Yes)
		got, err := os.ReadFile(filepath.Join(r.outside, "copy"))
		if err != nil || string(got) != text || !took(r.outside, "copy") {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	}
	// One that never ends holds nothing up, and one that is too long allows no retry.
	endless, _ := io.Pipe()
	request := sh("touch $OUT/x")
	request.Stdin = endless
	r.run(request, 0, approval.Yes)
	request = sh("cat >/dev/null; touch $OUT/y")
	request.Stdin = struct{ io.Reader }{strings.NewReader(strings.Repeat(text, 40))}
	r.run(request, 1)
}

func TestRetriesRemoveATree(t *testing.T) {
	r := newRig(t, "on-failure", approval.Options{Policy: policy.Policy{Files: policy.Files{Read: []string{"~"}}}})
	testhost.Must(t, os.MkdirAll(filepath.Join(r.outside, "d/e/f"), 0o755))
	r.run(sh("rm -r $OUT/d"), 0, approval.Yes, approval.Yes, approval.Yes)
}

func TestAPatchNeverLandsElsewhere(t *testing.T) {
	r, moved := newRig(t, "full-auto", approval.Options{}), adding("a")
	moved.Dir = "missing"
	if got := r.run(moved, 1); took(r.workspace, "a") || !strings.Contains(got.Stderr, "no such folder") {
		t.Errorf("got %+v", got)
	}
	got := r.run(adding("a", "/tmp/a"), 1)
	if took(r.workspace, "a") || !strings.Contains(got.Stderr, "would end with the patch") {
		t.Errorf("got %+v", got)
	}
}

func TestATimeoutAndACancellationEndTheTree(t *testing.T) {
	for _, way := range []string{"fresh", "shared", "outside"} {
		r := newRig(t, "on-failure", approval.Options{Share: way == "shared"})
		fifo := filepath.Join(r.workspace, "held")
		testhost.Must(t, syscall.Mkfifo(fifo, 0o600))
		request := sh("exec 3>held; setsid sleep 1000 & echo so far; echo >&3; wait")
		var answers []approval.Choice
		if way == "outside" {
			request.Args[2] = "touch $OUT/x || exit; " + request.Args[2]
			answers = []approval.Choice{approval.Outside}
		}
		// The pipe ends once no process holds it.
		follow := func(started func()) <-chan error {
			ended := make(chan error, 1)
			go func() {
				pipe, err := os.Open(fifo)
				if err == nil {
					defer pipe.Close()
					_, err = pipe.Read(make([]byte, 1))
				}
				started()
				if err == nil {
					_, err = io.Copy(io.Discard, pipe)
				}
				ended <- err
			}()
			return ended
		}
		ctx, cancel := context.WithCancel(t.Context())
		ended := follow(cancel)
		r.answers = answers
		got, err := r.Run(ctx, request)
		if !errors.Is(err, context.Canceled) || !reflect.DeepEqual(got, approval.Result{}) {
			t.Errorf("%s: cancelled: %+v, %v", way, got, err)
		}
		testhost.Must(t, <-ended)
		ended = follow(func() {})
		request.Timeout = 2 * time.Second
		got = r.run(request, 124, answers...)
		if got.OutputText != "so far\n" || !slices.Contains(got.Notices, "the command timed out after 2s") {
			t.Errorf("%s: timed out: %+v", way, got)
		}
		testhost.Must(t, <-ended)
	}
}

func TestAWorkingFolderWidensNothing(t *testing.T) {
	hidden, err := os.MkdirTemp("/tmp", "cordon-test-")
	testhost.Must(t, errors.Join(err, os.WriteFile(filepath.Join(hidden, "note"), []byte("hush"), 0o644)))
	defer os.RemoveAll(hidden)
	for _, share := range []bool{false, true} {
		r := newRig(t, "full-auto", approval.Options{Share: share})
		for dir, want := range map[string]string{"sub": r.workspace + "/sub", "missing": r.workspace,
			hidden: r.workspace, r.outside: r.workspace, "/usr": "/usr"} {
			request := sh("pwd; cat note " + hidden + "/note; touch $OUT/x")
			request.Dir = dir
			got := r.run(request, 1)
			fellBack := strings.Contains(strings.Join(got.Notices, ""), "starts in the workspace")
			if got.Stdout != want+"\n" || fellBack != (want == r.workspace) {
				t.Errorf("%s: got %+v", dir, got)
			}
		}
	}
}

func TestASharedSandboxLastsAndComesBack(t *testing.T) {
	r := newRig(t, "full-auto", approval.Options{Share: true, MaxOutput: 20,
		Policy: policy.Policy{Limits: policy.Limits{Timeout: policy.Duration(time.Second)}}})
	r.run(sh("mkdir /tmp/own; seq 1000 >/tmp/own/list"), 0)
	request := sh("cat list")
	request.Dir = "/tmp/own"
	if r.run(request, 0).Stdout != "1\n2\n3\n4\n5\n\n[output truncated: 3873 bytes left out]\n\n999\n1000\n" {
		t.Errorf("got %+v", r.run(request, 0))
	}
	wider := sh("test ! -e /tmp/own && touch $OUT/x")
	wider.Allow = []string{"--write", r.outside}
	r.run(wider, 0, approval.Yes)
	r.run(sh("touch $OUT/y"), 1)
	patient := sh("sleep 1000")
	patient.Timeout = time.Hour
	r.run(patient, 124)
	got := r.run(approval.Request{Args: []string{"no-such-program"}}, 127)
	if !strings.Contains(got.OutputText, "not found") {
		t.Errorf("got %+v", got)
	}

	testhost.Must(t, exec.Command("sh", "-ec", `"$0" down $("$0" status | awk -v w="$1" '$4 == w { print $1 }')`,
		os.Getenv(testhost.BinaryVariable), r.workspace).Run())
	got = r.run(sh("test ! -e /tmp/own"), 0)
	if !strings.Contains(strings.Join(got.Notices, ""), "this is a new one") {
		t.Errorf("got %+v", got)
	}
}

func TestAQuestionShowsItsTextAndActsOnNoTerminal(t *testing.T) {
	const nasty = "x\x1b[2K\r\nYes adds\u202e"
	q := approval.Question{Args: []string{"sh", "-c", "rm 'a b'\n" + nasty}, Dir: nasty, Justification: nasty,
		Allow: []string{"--write", nasty}}
	text := q.Text()
	if strings.ContainsAny(text, "\x1b\r\u202e") || strings.Count(text, "\n") != 5 {
		t.Errorf("got %q", text)
	}
	shown := strings.TrimSpace(strings.Split(text, "\n")[1])
	cmd := exec.Command("bash", "-c", "printf '%s|' "+shown)
	cmd.Env = []string{"LC_ALL=C.UTF-8"}
	if output, err := cmd.Output(); err != nil || string(output) != strings.Join(q.Args, "|")+"|" {
		t.Errorf("bash reads %s as %q, %v", shown, output, err)
	}
}
