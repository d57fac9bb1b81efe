//go:build linux

package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/sandbox"
)

func TestMain(m *testing.M) { testhost.InWorkspace(m) }

// startScript returns once the script has printed a line.
func startScript(ctx context.Context, t *testing.T, script string) (*sandbox.Cmd, io.Reader) {
	t.Helper()
	cmd := sandbox.CommandContext(ctx, "sh", "-c", script)
	pipe, err := cmd.StdoutPipe()
	testhost.Must(t, err)
	testhost.Must(t, cmd.Start())
	stdout := bufio.NewReader(pipe)
	_, err = stdout.ReadString('\n')
	testhost.Must(t, err)
	return cmd, stdout
}

func TestStreamsEnvironmentAndFolder(t *testing.T) {
	cmd := sandbox.Command(
		"sh",
		"-c",
		`cat; printf '%s|' "$1" "$A" "$A_TOKEN" "$B_TOKEN" "$HOME" "$(pwd)"; echo oops >&2; exit 3`,
		"sh",
		"\xff",
	)
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader("in|")
	cmd.Env = []string{"A=first", "A=\xfe", "A_TOKEN=hush", "B_TOKEN=kept", "HOME=/nowhere"}
	cmd.Policy.Env.Pass = []string{"B_TOKEN"}
	output, err := cmd.Output()
	if want := "in|\xff|\xfe||kept|/nowhere|" + cmd.Dir + "|"; string(output) != want {
		t.Errorf("got %q, want %q", output, want)
	}
	if exit, ok := errors.AsType[*sandbox.ExitError](
		err,
	); !ok || exit.ExitCode() != 3 ||
		string(exit.Stderr) != "oops\n" {
		t.Errorf("got %#v", err)
	}
	if cmd.Report.Outcome != report.Exited || cmd.Report.Backend != "container" {
		t.Errorf("got %+v", cmd.Report)
	}
}

func TestThePolicyDecidesWhatIsWritable(t *testing.T) {
	t.Cleanup(func() { os.RemoveAll("../beside") })
	for _, granted := range []bool{false, true} {
		testhost.Must(t, os.MkdirAll("../beside", 0o755))
		cmd := sandbox.Command("sh", "-c", "echo started; touch ~/beside/made")
		if granted {
			cmd.Policy.Files.Write = []string{"~/beside"}
		}
		output, err := cmd.CombinedOutput()
		_, statErr := os.Stat("../beside/made")
		if !strings.HasPrefix(string(output), "started") || (err == nil) != granted || (statErr == nil) != granted {
			t.Errorf("granted %v: got %q, %v, %v", granted, output, err, statErr)
		}
	}
}

func TestStartReturnsTheSetupError(t *testing.T) {
	for want, change := range map[string]func(*sandbox.Cmd){
		"absent":           func(c *sandbox.Cmd) { c.Policy.Files.Write = []string{"absent"} },
		"not one of":       func(c *sandbox.Cmd) { c.Policy.Net.Mode = "some" },
		"positive":         func(c *sandbox.Cmd) { c.Policy.Limits.Timeout = -1 },
		"not UTF-8":        func(c *sandbox.Cmd) { c.Policy.Files.Write = []string{"\xff"} },
		"working folder":   func(c *sandbox.Cmd) { c.Dir = "absent" },
		"no command":       func(c *sandbox.Cmd) { c.Args = nil },
		"is not cordon":    func(c *sandbox.Cmd) { c.Binary = "/bin/true" },
		"find cordon":      func(c *sandbox.Cmd) { c.Binary = "/no/cordon" },
		"has API level 0":  func(c *sandbox.Cmd) { c.Binary = fakeCordon(t, t.TempDir(), 0) },
		"without a report": func(c *sandbox.Cmd) { c.Binary = fakeCordon(t, t.TempDir(), buildinfo.APILevel) },
	} {
		var stderr strings.Builder
		cmd := sandbox.Command("touch", "ran")
		cmd.Stderr = &stderr
		change(cmd)
		err := cmd.Start()
		if _, ok := errors.AsType[*sandbox.SetupError](
			err,
		); !ok || !strings.Contains(err.Error(), want) ||
			stderr.Len() > 0 {
			t.Errorf("got %v and %q, want a SetupError with %q", err, &stderr, want)
		}
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the command ran")
	}
	if err := sandbox.Command("no-such-program").Run(); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestACordonThatIsKilledMayHaveRunTheCommand(t *testing.T) {
	cmd := sandbox.Command("true")
	cmd.Binary = fakeCordon(t, t.TempDir(), buildinfo.APILevel, "kill -9 $$")
	if exit, ok := errors.AsType[*sandbox.ExitError](cmd.Start()); !ok || exit.ExitCode() != 137 {
		t.Errorf("got %+v", cmd.Report)
	}
}

// fakeCordon knows its version, and for all else runs lines.
func fakeCordon(t *testing.T, dir string, level int, lines ...string) string {
	t.Helper()
	path := filepath.Join(dir, "cordon")
	script := fmt.Sprintf(
		"#!/bin/sh\n[ \"$1\" != --version ] || exec printf 'cordon version 0\\napi: %d\\n'\n%s\n",
		level,
		strings.Join(lines, "\n"),
	)
	testhost.Must(t, os.WriteFile(path, []byte(script), 0o755))
	return path
}

func TestACordonInTheWorkspaceIsPassedOver(t *testing.T) {
	workspace, links, installed := t.TempDir(), t.TempDir(), t.TempDir()
	testhost.Must(t, os.Symlink(fakeCordon(t, workspace, buildinfo.APILevel), filepath.Join(links, "cordon")))
	testhost.Must(t, os.Symlink(os.Getenv(sandbox.BinaryVariable), filepath.Join(installed, "cordon")))
	t.Setenv(sandbox.BinaryVariable, "")
	t.Chdir(workspace)

	t.Setenv("PATH", ".:"+workspace+":"+links)
	if err := sandbox.Command("/bin/true").Run(); err == nil || !strings.Contains(err.Error(), "no cordon in PATH") {
		t.Errorf("got %v", err)
	}
	t.Setenv("PATH", workspace+":"+installed)
	testhost.Must(t, sandbox.Command("/bin/true").Run())
}

func TestCancellingEndsTheTree(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cmd, stdout := startScript(ctx, t, "trap '' TERM; setsid sleep 1000 & echo ready; wait")
	cancel()
	_, err := io.ReadAll(stdout) // returns only once the stray has let go of the pipe
	testhost.Must(t, err)
	if err := cmd.Wait(); !errors.Is(err, context.Canceled) || cmd.Report.Outcome != report.Signalled {
		t.Errorf("got %v, %+v", err, cmd.Report)
	}
	if err := sandbox.CommandContext(ctx, "true").Run(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSignalsReachTheCommandAfterTheStartingThreadRetires(t *testing.T) {
	started := make(chan *sandbox.Cmd)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		cmd, _ := startScript(t.Context(), t, "trap 'exit 7' TERM; echo ready; while sleep 0.05; do :; done")
		started <- cmd
	}()
	cmd := <-started
	testhost.Must(t, sandbox.Command("sleep", "0.2").Run())
	testhost.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	if exit, ok := errors.AsType[*sandbox.ExitError](cmd.Wait()); !ok || exit.ExitCode() != 7 {
		t.Errorf("got %+v", cmd.Report)
	}
}
