//go:build linux

package integration

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/report"
)

// cordon is the binary itself, also in a named place.
func (p place) cordon(args ...string) *exec.Cmd {
	return p.command(filepath.Join(binDir, "cordon"), args...)
}

func (p place) output(cmd *exec.Cmd) string {
	p.t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("%v: %v: %s", cmd.Args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// up makes the sandbox dev, which later commands enter.
func (p place) up(flags ...string) place {
	p.t.Helper()
	down := exec.Command("cordon", "down", "dev")
	down.Env = []string{"HOME=" + p.home}
	p.t.Cleanup(func() { _ = down.Run() }) // the test may have ended it
	p.output(p.cordon(slices.Concat([]string{"up", "dev", "--owner-pid", strconv.Itoa(os.Getpid())}, flags)...))
	p.named = true
	return p
}

func (p place) sh(script string) string {
	p.t.Helper()
	return p.output(p.command("cordon", "--", "sh", "-c", script))
}

func (p place) status() (up []control.SandboxInfo) {
	p.t.Helper()
	must(p.t, json.Unmarshal([]byte(p.output(p.cordon("status", "--json"))), &up))
	return up
}

// sleepers returns the sandbox's processes that run `sleep seconds`.
func (p place) sleepers(seconds string) []int {
	p.t.Helper()
	return slices.DeleteFunc(tree(p.t, p.status()[0].PID), func(pid int) bool {
		line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline") // it may have ended
		return string(line) != "sleep\x00"+seconds+"\x00"
	})
}

func (p place) awaitSleepers(seconds string, count int) (pids []int) {
	p.t.Helper()
	eventually(p.t, "they sleep", func() bool {
		pids = p.sleepers(seconds)
		return len(pids) == count
	})
	return pids
}

func TestEndingACommandEndsItsProcessesAndNoOthers(t *testing.T) {
	// One sleeper has neither the command's session nor a parent left.
	const script = `(setsid sh -c 'trap "" TERM HUP INT; exec sleep 1001' >/dev/null 2>&1 &); echo ready; ` +
		`exec sleep 1001`
	for _, ending := range []string{"timeout", "SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"} {
		t.Run(ending, func(t *testing.T) {
			onEachBackend(t, func(t *testing.T, p place) {
				p = p.up()
				p.sh("sleep 1002 >/dev/null 2>&1 &")
				neighbour := p.start("echo ready; sleep 1002 & read -r _")
				limit := map[bool]string{true: "10s", false: "1h"}[ending == "timeout"]
				r := p.start(script, "--timeout", limit)
				own, others := p.awaitSleepers("1001", 2), p.awaitSleepers("1002", 2)
				if number := unix.SignalNum(ending); number != 0 {
					must(t, r.Process.Signal(number))
				}
				switch ending {
				case "timeout":
					r.finish(report.Timeout, report.StatusTimeout)
				case "SIGKILL":
					eventually(t, "they end", func() bool { return allGone(own) })
					_ = r.Wait() // it was killed
				default:
					r.finish(report.Signalled, 128+int(unix.SignalNum(ending)))
				}
				if !allGone(own) || !slices.Equal(p.sleepers("1002"), others) {
					t.Errorf("of its own %v, and of the others' %v, are left", p.sleepers("1001"), p.sleepers("1002"))
				}
				p.output(p.cordon("down", "dev"))
				got := neighbour.finish(report.Signalled, 143)
				if !strings.Contains(got.Error, "`cordon down` ended it") || !allGone(others) {
					t.Errorf("after down: %+v", got)
				}
			})
		})
	}
}

func TestAStrayThatKeepsForkingEndsWithItsCommand(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		p = p.up()
		idle := len(tree(t, p.status()[0].PID))
		r := p.start(`setsid sh -c 'trap "" TERM; hop() { hop & exit; }; hop' >/dev/null 2>&1; echo ready; ` +
			`exec sleep 1000`)
		must(t, r.Process.Signal(unix.SIGTERM))
		r.finish(report.Signalled, 143)
		// It is too quick to be listed every time.
		for range 20 {
			if left := tree(t, p.status()[0].PID); len(left) != idle {
				t.Fatalf("%v are left", left)
			}
		}
	})
}

func TestStoppingEveryProcessDoesNotStopTheSandbox(t *testing.T) {
	p := newPlace(t).up()
	if p.sh("echo $PPID") != "1" {
		t.Skip("this host lacks user namespaces, without which the signals would leave the sandbox")
	}
	stopper := p.start(`echo ready; while :; do kill -STOP -1; done 2>/dev/null`)
	for range 2 {
		// It is stopped before its exec and killed, or else after it.
		cmd := p.command("cordon", "--timeout", "50ms", "--", "sleep", "1000")
		err := cmd.Run()
		if !slices.Contains([]int{137, report.StatusTimeout}, cmd.ProcessState.ExitCode()) {
			t.Error(err)
		}
	}
	must(t, stopper.Process.Signal(unix.SIGTERM))
	stopper.finish(report.Signalled, 143)
	p.sh("true")
}

func TestAServerOutlivesItsTerminal(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		p = p.up()
		cmd := p.command("cordon", "--", "sh", "-ec",
			`{ until [ -e gone ]; do sleep 0.02; done; seq 100000; touch cleaned; } & echo left`)
		s := onTerminal(t, cmd)
		s.expect("left")
		must(t, errors.Join(cmd.Wait(), s.master.Close(), os.WriteFile(filepath.Join(p.workspace, "gone"), nil, 0o644)))
		eventually(t, "it writes on", p.hasCleanedUp)
	})
}

func TestEachCommandHasATerminalOfItsOwn(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		p = p.up()
		const script = `trap 'echo INT' INT; kill -STOP $PPID 2>/dev/null; ulimit -Sn; echo ready; ` +
			`until read -r word; do :; done; exit $word`
		first, second := p.command("cordon", "--", "sh", "-c", script), p.command("cordon", "--", "sh", "-c", script)
		a, b := onTerminal(t, first), onTerminal(t, second)
		limit, want := strings.TrimSpace(a.expect("ready")), p.sh("ulimit -Sn")
		if limit != want {
			t.Errorf("the limit on files is %q, and without a terminal %q", limit, want)
		}
		b.expect("ready")
		eventually(t, "they take the keyboards", func() bool { return !a.isCooked() && !b.isCooked() })
		a.press("\x03")
		a.expect("INT")
		a.press("3\r")
		b.press("4\r")
		seen := b.expect("4")
		if errors.Join(first.Wait(), second.Wait()) == nil || first.ProcessState.ExitCode() != 3 ||
			second.ProcessState.ExitCode() != 4 || strings.Contains(seen, "INT") {
			t.Errorf("got %v and %v, and the second showed %q", first.ProcessState, second.ProcessState, seen)
		}
		missing := p.command("cordon", "--", "./missing")
		onTerminal(t, missing).expect("command not found")
		err := missing.Wait()
		if missing.ProcessState.ExitCode() != report.StatusNotFound {
			t.Error(err)
		}
	})
}

func TestUpHoldsNoneOfItsCallersDescriptors(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		reader, writer, err := os.Pipe()
		must(t, err)
		policy, policyWriter, err := os.Pipe()
		must(t, err)
		_, err = policyWriter.WriteString("[env.set]\nFROM = 'a pipe'\n")
		cmd := p.cordon("up", "dev", "--quiet", "--owner-pid", strconv.Itoa(os.Getpid()), "--policy", "/dev/fd/3")
		cmd.Stdin, cmd.Stdout, cmd.Stderr = writer, writer, writer
		cmd.ExtraFiles = []*os.File{policy, writer}
		must(t, errors.Join(err, policyWriter.Close(), cmd.Run(), writer.Close(), policy.Close(),
			reader.SetReadDeadline(time.Now().Add(patience))))
		output, err := io.ReadAll(reader)
		p.named = true
		if err != nil || len(output) > 0 || p.sh("echo $FROM") != "a pipe" {
			t.Errorf("got %q, %v", output, err)
		}
		p.output(p.cordon("down", "dev"))
	})
}

func TestANamedSandboxEndsWithAnyOfItsProcesses(t *testing.T) {
	for i, role := range []string{"supervisor", "second", "third"} {
		t.Run(role, func(t *testing.T) {
			onEachBackend(t, func(t *testing.T, p place) {
				p = p.up()
				own := tree(t, p.status()[0].PID)
				if i >= len(own) {
					return // this backend has no keeper
				}
				scratch := p.sh("echo $TMPDIR")
				r := p.start(stray + "echo ready; exec sleep 1000")
				pids := tree(t, own[0])
				must(t, unix.Kill(own[i], unix.SIGKILL))
				r.finish(report.Signalled, 137)
				eventually(t, "all end", func() bool { return allGone(pids) })
				want := "dev has ended: its first process was killed"
				if i == 0 {
					want = "dev crashed or was killed"
				}
				for _, want := range []string{want, "no sandbox is called dev"} {
					got, _ := p.command("cordon", "--", "true").CombinedOutput()
					if !strings.Contains(string(got), want) {
						t.Errorf("got %q, want %q", got, want)
					}
				}
				left, err := os.ReadDir(filepath.Join(p.home, ".local/state/cordon/sandboxes"))
				if _, scratchErr := os.Stat(scratch); err != nil || len(left) > 0 || scratchErr == nil {
					t.Errorf("left: %v, %q, %v", left, scratch, err)
				}
			})
		})
	}
}

func TestANamedSandboxEndsWithItsOwner(t *testing.T) {
	p := newPlace(t)
	owner := p.command("cat")
	input, err := owner.StdinPipe()
	must(t, errors.Join(err, owner.Start()))
	p = p.up("--owner-pid", strconv.Itoa(owner.Process.Pid))
	p.sh(`sh -c 'trap "touch cleaned; exit" TERM; touch armed; ` + idle +
		`' >/dev/null 2>&1 & until [ -e armed ]; do sleep 0.01; done`)
	pids := tree(t, p.status()[0].PID)
	must(t, input.Close())
	eventually(t, "all end", func() bool { return allGone(pids) })
	must(t, owner.Wait())
	if !p.hasCleanedUp() || len(p.status()) > 0 {
		t.Errorf("its trap ran: %v; still up: %v", p.hasCleanedUp(), p.status())
	}
}

func TestANamedSandboxEndsWithItsRecord(t *testing.T) {
	p := newPlace(t).up()
	p.sh("true")
	pids := tree(t, p.status()[0].PID)
	must(t, os.Remove(filepath.Join(p.home, ".local/state/cordon/sandboxes/dev/sandbox.json")))
	eventually(t, "all end", func() bool { return allGone(pids) })
}

func TestAStoppedSupervisorHoldsNobodyUp(t *testing.T) {
	p := newPlace(t).up()
	pids := tree(t, p.status()[0].PID)
	must(t, unix.Kill(pids[0], unix.SIGSTOP))
	cmd := p.command("timeout", "--preserve-status", "0.5", "cordon", "--", "sleep", "1000")
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != 143 {
		t.Error(err)
	}
	p.output(p.cordon("down", "dev"))
	eventually(t, "all end", func() bool { return allGone(pids) })
}

func TestTheIdleClockStopsWhileACommandRuns(t *testing.T) {
	p := newPlace(t).up("--idle-timeout", "5s")
	pids := tree(t, p.status()[0].PID)
	if got := p.sh("sleep 6; sleep 1000 >/dev/null 2>&1 & echo outlasted"); got != "outlasted" {
		t.Errorf("got %q", got)
	}
	eventually(t, "all end", func() bool { return allGone(pids) })
}

func TestOnlyItsUserCanEnter(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this run lacks root")
	}
	p := newPlace(t)
	must(t, errors.Join(os.Chown(p.home, otherUID, otherGID), os.Chown(p.workspace, otherUID, otherGID)))
	as := func(uid uint32, args ...string) *exec.Cmd {
		cmd := p.cordon(args...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: otherGID}}
		return cmd
	}
	p.output(as(otherUID, "up", "dev", "--owner-pid", strconv.Itoa(os.Getpid())))
	defer func() { p.output(as(otherUID, "down", "dev")) }()
	p.output(as(otherUID, "in", "dev", "--", "true"))
	// Each gets a copy of the record, so that only the socket's own locks are left.
	for uid, want := range map[uint32]string{
		0:            "only the user who made a sandbox",
		otherUID + 7: "crashed or was killed",
	} {
		theirs := newDir(t)
		must(t, exec.Command("sh", "-ec", `cp -r "$0"/.local "$1"; chown -R "$2" "$1"`, p.home, theirs,
			strconv.Itoa(int(uid))).Run())
		cmd := as(uid, "in", "dev", "--", "touch", "cleaned")
		cmd.Env = append(cmd.Env, "HOME="+theirs)
		if got, _ := cmd.CombinedOutput(); !strings.Contains(string(got), want) || p.hasCleanedUp() {
			t.Errorf("user %d got %q", uid, got)
		}
	}
}

func TestManyCommandsLeaveNothingInASandbox(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		p = p.up()
		round := func() {
			for range 5 {
				p.host(`cordon -- true & cordon -- ./missing 2>../log & echo | cordon -- sh -c 'cat; ` +
					`touch made' >../output & wait`)
				cmd := p.command("cordon", "--", "echo", "shown")
				onTerminal(t, cmd).expect("shown")
				must(t, cmd.Wait())
			}
		}
		// Sockets, pipes and terminals; a watch comes and goes.
		countOpen := func() (count int) {
			for _, pid := range tree(t, p.status()[0].PID) {
				open, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/fd/*") // only root can list PID 1's
				count += 1 + len(slices.DeleteFunc(open, func(fd string) bool {
					target, _ := os.Readlink(fd)
					return strings.Contains(target, "inotify")
				}))
			}
			return count
		}
		round()
		before := countOpen()
		round()
		eventually(t, "it holds no more than before", func() bool { return countOpen() <= before })
	})
}
