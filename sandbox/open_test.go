//go:build linux

package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/sandbox"
)

func open(t *testing.T, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	sb, err := sandbox.Open(t.Context(), options)
	testhost.Must(t, err)
	t.Cleanup(func() { testhost.Must(t, sb.Close()) })
	return sb
}

func sh(t *testing.T, sb *sandbox.Sandbox, script string) string {
	t.Helper()
	output, err := sb.Command("sh", "-c", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// started returns a command that has printed its first line.
func started(t *testing.T, cmd *sandbox.Cmd) *sandbox.Cmd {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	testhost.Must(t, errors.Join(err, cmd.Start()))
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testhost.Must(t, err)
	return cmd
}

func TestManyCommandsRunAtOnceAndKeepApart(t *testing.T) {
	sb := open(t, sandbox.Options{})
	const count = 40
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() {
			// None can end before all have started.
			cmd := sb.Command(
				"sh",
				"-c",
				`touch /tmp/$N; until [ $(ls /tmp | wc -l) -ge $COUNT ]; do sleep 0.1; done; `+
					`cat; echo $N$A_TOKEN >&2; exit $N`,
			)
			input := strings.Repeat(strconv.Itoa(i), 100000)
			cmd.Env, cmd.Stdin = []string{
				"PATH=/usr/bin:/bin",
				"A_TOKEN=hush",
				"COUNT=" + strconv.Itoa(count),
			}, strings.NewReader(
				input,
			)
			cmd.Policy.Env.Set = map[string]string{"N": strconv.Itoa(i + 1)}
			output, err := cmd.Output()
			if exit, ok := errors.AsType[*sandbox.ExitError](
				err,
			); !ok || exit.ExitCode() != i+1 || string(exit.Stderr) != fmt.Sprintln(i+1) ||
				string(output) != input {
				t.Errorf("command %d: %v, with %d bytes", i, err, len(output))
			}
		})
	}
	all.Wait()
}

func TestABackgroundProcessNeitherHoldsUpWaitNorLosesItsOutput(t *testing.T) {
	sb := open(t, sandbox.Options{})
	if got := sh(
		t,
		sb,
		`{ until [ -e /tmp/go ]; do sleep 0.02; done; seq 100000 && touch /tmp/wrote; } & seq 50000`,
	); !strings.HasSuffix(
		got,
		"\n50000",
	) {
		t.Errorf("got %d bytes", len(got))
	}
	cmd := sb.Command("sh", "-c", "touch /tmp/go; until [ -e /tmp/wrote ]; do sleep 0.02; done")
	cmd.Policy.Limits.Timeout = policy.Duration(time.Minute)
	testhost.Must(t, cmd.Run())
}

func TestAContextASignalOrATimeoutEndsOneCommand(t *testing.T) {
	sb := open(t, sandbox.Options{})
	other := sh(t, sb, "sleep 1000 >/dev/null 2>&1 & echo $!")
	const script = "setsid sleep 1000 & echo $! >/tmp/own; echo ready; wait"
	check := func(how string, right bool, err error) {
		t.Helper()
		if left := sh(
			t,
			sb,
			"kill -0 "+other+" && { ! kill -0 $(cat /tmp/own) 2>/dev/null || echo left; }",
		); !right ||
			left != "" {
			t.Errorf("%s: %v %s", how, err, left)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cmd := started(t, sb.CommandContext(ctx, "sh", "-c", script))
	cancel()
	err := cmd.Wait()
	check("a context", errors.Is(err, context.Canceled), err)
	if err = sb.CommandContext(ctx, "true").Run(); !errors.Is(err, context.Canceled) {
		t.Errorf("a context that has ended: %v", err)
	}

	cmd = started(t, sb.Command("sh", "-c", script))
	testhost.Must(t, cmd.Signal(syscall.SIGTERM))
	err = cmd.Wait()
	check("a signal", cmd.Report.Signal == 15 && errors.Is(cmd.Signal(os.Kill), os.ErrProcessDone), err)

	cmd = sb.Command("sh", "-c", script)
	cmd.Policy.Limits.Timeout = policy.Duration(time.Second)
	err = cmd.Run()
	check("a timeout", cmd.Report.Outcome == report.Timeout, err)
}

func TestASandboxSaysWhatItCannotDo(t *testing.T) {
	sb := open(t, sandbox.Options{Name: "taken"})
	widened, missing := sb.Command("true"), sb.Command("no-such-program")
	widened.Policy.Files.Write = []string{".."}
	_, taken := sandbox.Open(t.Context(), sandbox.Options{Name: "taken"})
	_, flag := sandbox.Open(t.Context(), sandbox.Options{Name: "--help"})
	_, absent := sandbox.Open(
		t.Context(),
		sandbox.Options{Policy: policy.Policy{Files: policy.Files{Write: []string{"absent"}}}},
	)
	_, idle := sandbox.Open(t.Context(), sandbox.Options{IdleTimeout: -1})
	_, unknown := sandbox.Attach(t.Context(), "unknown", "")
	for want, err := range map[string]error{
		"fixed by Open": widened.Run(), "not found": missing.Run(), "is taken": taken,
		"no name for": flag, "absent": absent,
		"no sandbox is called": unknown, "IdleTimeout": idle, "NUL": sb.Command("true", "a\x00b").Run(),
	} {
		if _, ok := errors.AsType[*sandbox.SetupError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a SetupError with %q", err, want)
		}
	}
	if err := sb.Allow(policy.Net{Mode: policy.NetHost}); err == nil || !strings.Contains(err.Error(), "fixed") {
		t.Errorf("the network's mode: %v", err)
	}

	running := started(t, sb.Command("sh", "-c", "echo ready; exec sleep 1000"))
	testhost.Must(t, exec.Command(os.Getenv(sandbox.BinaryVariable), "down", "taken").Run())
	if err := running.Wait(); running.Report.Signal != 15 || !strings.Contains(running.Report.Error, "has ended") {
		t.Errorf("got %v and %+v", err, running.Report)
	}
	for _, err := range []error{
		sb.Command("true").Run(), sb.Command("true").Run(), sb.Allow(policy.Net{Forward: []policy.Port{80}}),
	} {
		if !errors.Is(err, sandbox.ErrEnded) {
			t.Errorf("after its end: %v", err)
		}
	}
}

func TestAnotherProgramAttachesAndAllowsAPort(t *testing.T) {
	first := open(t, sandbox.Options{})
	sh(t, first, "echo kept >/tmp/note")
	second, err := sandbox.Attach(t.Context(), first.Name, "")
	testhost.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testhost.Must(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, "reached") // the client misses it
			conn.Close()
		}
	}()
	port := listener.Addr().(*net.TCPAddr).Port
	script := fmt.Sprintf("cat /tmp/note; curl -s --http0.9 http://127.0.0.1:%d; true", port)
	before := sh(t, second, script)
	testhost.Must(t, second.Allow(policy.Net{Forward: []policy.Port{policy.Port(port)}}))
	second.Release()
	if after := sh(t, first, script); before != "kept" || after != "kept\nreached" {
		t.Errorf("got %q, and then %q", before, after)
	}
}

func TestTheCallersTerminalStaysOutside(t *testing.T) {
	sb := open(t, sandbox.Options{})
	master, slave, err := terminal.Open(make([]byte, unsafe.Sizeof(unix.Termios{})), 24, 80)
	testhost.Must(t, err)
	defer master.Close()
	defer slave.Close()
	cmd := sb.Command("sh", "-c", "test -t 0 && stat -Lc %d /proc/self/fd/0")
	cmd.Stdin = slave
	output, err := cmd.Output()
	var own unix.Stat_t
	if err = errors.Join(
		err,
		unix.Fstat(int(slave.Fd()), &own),
	); err != nil ||
		string(output) == fmt.Sprintln(own.Dev) {
		t.Errorf("got %q, %v", output, err)
	}
}
