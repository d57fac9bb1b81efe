//go:build linux

package integration

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
)

const (
	idle = "while :; do sleep 0.05; done"
	// stray leaves a process that is in no session of the command's, and ignores TERM.
	stray = `setsid sh -c 'trap "" TERM; touch strayed; exec sleep 1000' >/dev/null 2>&1 & until [ -e strayed ]; ` +
		`do sleep 0.01; done; `
)

func TestArgumentsAndVariablesKeepTheirBytes(t *testing.T) {
	p := newPlace(t)
	p.workspace = filepath.Join(p.home, "caf\xe9, 100%:\n")
	must(t, os.Mkdir(p.workspace, 0o755))
	args := []string{"cat", "/proc/self/cmdline", "/proc/self/environ", "--", "\xff%41", strings.Repeat("é", 60000), ""}
	env := []string{"Z=\xfe\n", "A=1", "Z=again", "EMPTY=", "no-equals-sign", "PATH=/bin"}
	// With these in place, no cache is redirected.
	env = append(env, "HOME="+p.home)
	for _, name := range []string{"XDG_CACHE_HOME", "GOPATH", "npm_config_cache", "CARGO_HOME"} {
		env = append(env, name+"=/tmp/"+filepath.Base(top))
	}
	want := strings.Join(slices.Concat(args, env, []string{"CORDON_SANDBOX=container", ""}), "\x00")

	cordon := func(args ...string) string {
		reader, writer, err := os.Pipe()
		must(t, err)
		defer reader.Close()
		// os/exec would drop the repeated variable.
		process, err := os.StartProcess(filepath.Join(binDir, "cordon"), append([]string{"cordon"}, args...),
			&os.ProcAttr{Dir: p.workspace, Env: env, Files: []*os.File{nil, writer, nil}})
		must(t, errors.Join(err, writer.Close()))
		output, err := io.ReadAll(reader)
		_, waitErr := process.Wait()
		must(t, errors.Join(err, waitErr))
		return string(output)
	}
	const offline = "npm_config_fetch_retries=0\x00npm_config_update_notifier=false\x00"
	if got := cordon(append([]string{"--"}, args...)...); got != want+offline {
		t.Errorf("got %.300q", got)
	}
	spec := filepath.Join(p.home, "spec.json")
	must(t, os.WriteFile(spec, []byte(cordon(append([]string{"--print-spec", "--"}, args...)...)), 0o644))
	if got := cordon("run", spec); got != want {
		t.Errorf("from the printed spec, got %.300q", got)
	}
}

func TestSignalsReachTheCommand(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		r := p.start(`ulimit -c 0; for s in HUP INT QUIT USR1 USR2 WINCH ALRM; do trap "echo SIG$s" $s; done; ` +
			`trap 'touch cleaned; exit 3' TERM; echo ready; ` + idle)
		for _, signal := range []syscall.Signal{
			unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH, unix.SIGALRM,
		} {
			must(t, r.Process.Signal(signal))
			if got := r.line(); got != unix.SignalName(signal) {
				t.Fatalf("%v arrived as %s", signal, got)
			}
		}
		must(t, r.Process.Signal(unix.SIGTERM))
		r.finish(report.Exited, 3)
		if !r.hasCleanedUp() {
			t.Error("the trap did not run")
		}
	})
}

func TestChildrenCleanUpAfterATerm(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		r := p.start(`sh -c 'trap "touch cleaned; exit" TERM; echo ready; ` + idle + `' & wait`)
		must(t, r.Process.Signal(unix.SIGTERM))
		r.finish(report.Signalled, 143)
		if !r.hasCleanedUp() {
			t.Error("the child's trap did not run")
		}
	})
}

func TestAFatalSignalIsReported(t *testing.T) {
	r := newPlace(t).start("echo ready; exec sleep 1000")
	must(t, r.Process.Signal(unix.SIGTERM))
	if got := r.finish(report.Signalled, 143); got.Signal != 15 || r.stderr.Len() > 0 {
		t.Errorf("got %+v and %q", got, &r.stderr)
	}
}

func TestCordonStopsAndContinuesWithTheCommand(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		r := p.start("echo ready; read -r _")
		pids := tree(t, r.Process.Pid)
		both := func(state string) func() bool {
			return func() bool {
				return statusField(pids[0], "State") == state && statusField(pids[len(pids)-1], "State") == state
			}
		}
		must(t, r.Process.Signal(unix.SIGTSTP))
		eventually(t, "both stop", both("T"))
		must(t, r.Process.Signal(unix.SIGCONT))
		eventually(t, "both go on", both("S"))
		r.stdin.Close()
		r.finish(report.Exited, 1)
	})
}

func TestNothingSurvivesTheCommand(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		r := p.start(stray + "echo ready; read -r _")
		pids := tree(t, r.Process.Pid)
		r.stdin.Close()
		r.finish(report.Exited, 1)
		if len(pids) < 4 || !allGone(pids) {
			t.Errorf("some of %v are left", pids)
		}
	})
}

// endByKilling kills the i-th of cordon's own processes, and expects all the others to end.
func (r *run) endByKilling(i int) {
	t := r.t
	t.Helper()
	pids := tree(t, r.Process.Pid)
	must(t, unix.Kill(pids[i], unix.SIGKILL))
	eventually(t, "all end", func() bool { return allGone(pids) })
	if i > 0 {
		r.finish(report.Signalled, 137)
	} else if err := r.Wait(); err == nil {
		t.Error("cordon succeeded")
	}
}

func TestNothingSurvivesAnyOfCordonsProcesses(t *testing.T) {
	for i, role := range []string{"supervisor", "keeper", "nsinit"} {
		t.Run(role, func(t *testing.T) {
			r := newPlace(t).start(stray + "echo ready; read -r _")
			r.endByKilling(i)
		})
	}
}

func TestNothingSurvivesEitherProcessOfTheLandlockBackend(t *testing.T) {
	for i, role := range []string{"supervisor", "reaper"} {
		t.Run(role, func(t *testing.T) {
			r := newPlace(t).onLandlock().start(stray +
				`mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a; echo ready; echo $TMPDIR; read -r _`)
			private := r.line()
			r.endByKilling(i)
			if _, err := os.Lstat(private); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("%s is left: %v", private, err)
			}
		})
	}
}

func TestAKilledReaperCostsCordonNoneOfItsOwnChildren(t *testing.T) {
	p := newPlace(t).onLandlock()
	cmd := p.command("sh", "-c", `(until [ -e over ]; do sleep 0.02; done; `+
		`touch spared) & exec cordon -- sh -c 'echo $PPID >up; mv up reaper; sleep 1000'`)
	must(t, cmd.Start())
	var reaper int
	eventually(t, "it starts", func() bool {
		text, _ := os.ReadFile(filepath.Join(p.workspace, "reaper"))
		_, err := fmt.Sscan(string(text), &reaper)
		return err == nil
	})
	must(t, unix.Kill(reaper, unix.SIGKILL))
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != 137 {
		t.Errorf("got %v", err)
	}
	must(t, os.WriteFile(filepath.Join(p.workspace, "over"), nil, 0o644))
	eventually(t, "the shell's child goes on", func() bool {
		return os.Remove(filepath.Join(p.workspace, "spared")) == nil
	})
}

// Each process starts the next in a new session and ends, so that its number is
// stale as soon as it is read. They hold stdout, whose end shows that none is left.
func TestAStrayThatKeepsForkingIsCaught(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		r := p.start(`echo '[ $1 -gt 20 ] && touch hopped; [ $1 -lt 100000 ] && setsid -f sh hop $(($1 + 1))' >hop; ` +
			`sh hop 0; until [ -e hopped ]; do sleep 0.01; done; echo ready`)
		_, err := io.ReadAll(r.stdout)
		must(t, err)
		r.finish(report.Exited, 0)
	})
}

func TestNothingSurvivesAKillDuringSetUp(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		tmp := newDir(t)
		for delay := time.Duration(0); delay < 60*time.Millisecond; delay += delay/20 + 200*time.Microsecond {
			reader, writer, err := os.Pipe()
			must(t, err)
			// Every stage inherits the pipe or is waited for by one that does.
			cmd := p.command("cordon", "--", "sleep", "1000")
			cmd.Stderr = writer
			cmd.Env = append(cmd.Env, "TMPDIR="+tmp)
			must(t, errors.Join(cmd.Start(), writer.Close()))
			time.Sleep(delay)
			must(t, errors.Join(cmd.Process.Kill(), reader.SetReadDeadline(time.Now().Add(patience))))
			if _, err := io.ReadAll(reader); err != nil || cmd.Wait() == nil {
				t.Fatalf("killed after %v: %v", delay, err)
			}
			reader.Close()
		}
		if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
			t.Errorf("%v is left: %v", left, err)
		}
	})
}

func TestATimeoutTermsTheWholeTreeAndThenKillsIt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		cleaner := `setsid sh -c 'trap "sleep 0.3; touch cleaned; exit" TERM; touch armed; ` + idle +
			`' & until [ -e armed ]; do sleep 0.01; done; `
		r := p.start(cleaner+stray+"echo ready; kill -STOP $$", "--timeout", "3s")
		pids := tree(t, r.Process.Pid)
		r.finish(report.Timeout, 124)
		if !r.hasCleanedUp() || !allGone(pids) {
			t.Errorf("cleaned up: %v; all gone: %v", r.hasCleanedUp(), allGone(pids))
		}
	})
}

func TestClosingStdoutIsSeenWhileTheCommandRuns(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		r := p.start("echo ready; exec >&-; read -r _")
		_, err := io.ReadAll(r.stdout)
		must(t, err)
		r.stdin.Close()
		r.finish(report.Exited, 1)
	})
}
