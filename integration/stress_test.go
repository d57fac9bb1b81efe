//go:build linux && stress

package integration

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const atOnce = 16

// stressRuns is the number of plain runs. The other tests take shares of it.
func stressRuns(t *testing.T) int {
	runs, err := strconv.Atoi(os.Getenv("CORDON_TEST_RUNS"))
	if err != nil {
		t.Skip("needs CORDON_TEST_RUNS, which `make stress` sets")
	}
	return runs
}

// A stressed place has caches, guards and a credential, and knows how the host was before.
type stressed struct {
	place
	temp, mounts string
	cgroups      []string
}

// eachStressed does not run in parallel, so that every descendant of this process is the test's.
func eachStressed(t *testing.T, test func(*testing.T, stressed)) {
	must(t, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	for _, backend := range []string{"container", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			home := newDir(t)
			s := stressed{place: place{t: t, home: home, workspace: filepath.Join(home, "project")}, temp: newDir(t),
				cgroups: cgroupsOf("cordon-*")}
			must(t, os.Mkdir(s.workspace, 0o755))
			s.host(`git init -q; mkdir -p ../.cache ../.npm ../.ssh ../.config/cordon; echo 'backend = "` + backend +
				`"' >../.config/cordon/policy.toml`)
			s.mounts = mountTable(t)
			test(t, s)
			s.checkNothingIsLeft()
		})
	}
}

func mountTable(t *testing.T) string {
	table, err := os.ReadFile("/proc/self/mountinfo")
	must(t, err)
	return string(table)
}

func (s stressed) cordon(args ...string) *exec.Cmd {
	cmd := s.command("cordon", append([]string{"--quiet"}, args...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+s.temp)
	return cmd
}

// demanding flags make the run hold a placeholder, a proxy and a cgroup, where it can have them.
func demanding() []string {
	return []string{"--best-effort", "--deny", "absent/file", "--allow-host", "localhost:9", "--memory", "1GiB"}
}

// runFiles are those in the state directory that are for the time of one run.
var runFiles = regexp.MustCompile(`/run-|/placeholders/|/guarded/|/\.[^/]*$`)

// endSurvivors names and kills the processes that do not end, so that no later test finds them.
func endSurvivors(t *testing.T) {
	living := func() []int {
		return slices.DeleteFunc(tree(t, os.Getpid())[1:], func(pid int) bool { return allGone([]int{pid}) })
	}
	holdsInTime(func() bool { return len(living()) == 0 })
	for _, pid := range living() {
		args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // it may have ended just now
		t.Errorf("process %d is left, in state %s, a child of %s: %q", pid, statusField(pid, "State"),
			statusField(pid, "PPid"), args)
		defer unix.Kill(pid, unix.SIGKILL) //nolint:errcheck // It may end with its parent.
	}
}

func (s stressed) checkNothingIsLeft() {
	t := s.t
	endSurvivors(t)
	for pid := 1; pid > 0; {
		pid, _ = unix.Wait4(-1, nil, unix.WNOHANG, nil) // the orphans of killed runs
	}
	s.host("cordon status") // A killed run's record stays until a cordon looks at the records.
	left := slices.DeleteFunc(cgroupsOf("cordon-*"), func(dir string) bool { return slices.Contains(s.cgroups, dir) })
	for _, dir := range []string{s.temp, s.workspace} {
		found, _ := filepath.Glob(dir + "/[^.]*") // the pattern is well-formed
		left = append(left, found...)
	}
	state := filepath.Join(s.home, ".local/state/cordon")
	_ = filepath.WalkDir(state, func(path string, _ fs.DirEntry, _ error) error { // a run may never have made it
		if isOwnHome, _ := filepath.Match(state+"/workspaces/*/homes/*/home", path); isOwnHome {
			return fs.SkipDir // it lasts, as the caches do
		}
		if runFiles.MatchString(strings.TrimPrefix(path, state)) {
			left = append(left, path)
		}
		return nil
	})
	if len(left) > 0 || mountTable(t) != s.mounts {
		t.Errorf("%d are left, such as %q; the mounts are the same: %t", len(left), left[:min(len(left), 8)],
			mountTable(t) == s.mounts)
	}
}

// repeat calls job so many times, sixteen at once, and reports the first failures.
func repeat(t *testing.T, times int, job func(i int) error) {
	var next, failures atomic.Int64
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= times; i = int(next.Add(1)) {
				if err := job(i); err != nil && failures.Add(1) <= 5 {
					t.Errorf("run %d: %v", i, err)
				}
			}
		})
	}
	workers.Wait()
	t.Logf("%d runs, %d failures", times, failures.Load())
}

func TestStressNoStartFailsUnderLoad(t *testing.T) {
	runs := stressRuns(t)
	eachStressed(t, func(t *testing.T, s stressed) {
		for range runtime.NumCPU() {
			load := s.command("sh", "-c", "while :; do :; done")
			must(t, load.Start())
			defer func() {
				_ = load.Process.Kill()
				_ = load.Wait() // It ends by that signal.
			}()
		}
		repeat(t, runs, func(i int) error {
			// Every tenth leaves a layer to be merged.
			output, err := s.cordon("--", "sh", "-ec",
				`[ $(($0 % 10)) != 0 ] || { c=${XDG_CACHE_HOME:-~/.cache}; mkdir -p $c; echo >$c/$0; }; echo $0`,
				strconv.Itoa(i)).CombinedOutput()
			if err != nil || string(output) != fmt.Sprintln(i) {
				return fmt.Errorf("%q: %w", output, err)
			}
			return nil
		})
		kept := s.output(s.cordon("--", "sh", "-c", "ls ${XDG_CACHE_HOME:-~/.cache} | wc -l"))
		if kept != strconv.Itoa(runs/10) {
			t.Errorf("the cache has %s files, want %d", kept, runs/10)
		}
	})
}

// lifetime is how long one of sixteen runs at once takes here.
func (s stressed) lifetime() time.Duration {
	began := time.Now()
	repeat(s.t, atOnce, func(int) error { return s.cordon(append(demanding(), "--", "true")...).Run() })
	return time.Since(began)
}

const busyScript = `touch $TMPDIR/file ~/.cache/file; setsid sleep 1000 & `

func TestStressKilledRunsLeaveNothing(t *testing.T) {
	runs := stressRuns(t) / 5
	eachStressed(t, func(t *testing.T, s stressed) {
		longest := s.lifetime()
		var ended, cut atomic.Int64
		repeat(t, runs, func(i int) error {
			// Half would end by themselves, so that the kill meets tear-downs too.
			ending := "wait"
			if i%2 == 1 {
				ending = "exit"
			}
			cmd := s.cordon(append(demanding(), "--", "sh", "-c", busyScript+ending)...)
			var said strings.Builder
			cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{Setpgid: true}, &said
			if err := cmd.Start(); err != nil {
				return err
			}
			time.Sleep(rand.N(longest))
			signals := []unix.Signal{unix.SIGKILL, unix.SIGKILL, unix.SIGTERM, unix.SIGHUP}
			signal := signals[rand.N(len(signals))]
			err := unix.Kill(-cmd.Process.Pid, signal)
			if cmd.Wait() == nil {
				ended.Add(1)
				return err
			}
			cut.Add(1)
			if cmd.ProcessState.Exited() && cmd.ProcessState.ExitCode() != 128+int(signal) {
				return fmt.Errorf("after %v: %v: %s", signal, cmd.ProcessState, &said)
			}
			return err
		})
		t.Logf("%d were cut short, and %d had ended", cut.Load(), ended.Load())
	})
}

// Random moments seldom fall into the microseconds after a step, in which the next process acts on it.
func TestStressRunsKilledAtEachStepLeaveNothing(t *testing.T) {
	runs := stressRuns(t) / 2
	eachStressed(t, func(t *testing.T, s stressed) {
		traced := func() *exec.Cmd { return s.cordon(append(demanding(), "--debug", "--", "sh", "-c", busyScript)...) }
		log, err := traced().CombinedOutput()
		must(t, err)
		steps := regexp.MustCompile(`step: [^"]+`).FindAllString(string(log), -1)
		if len(steps) == 0 {
			t.Fatalf("the log names no step: %s", log)
		}
		repeat(t, runs, func(i int) error { return killAfter(traced(), steps[i%len(steps)]) })
	})
}

func killAfter(cmd *exec.Cmd, step string) error {
	log, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	reached := false
	for lines := bufio.NewScanner(log); !reached && lines.Scan(); {
		reached = strings.Contains(lines.Text(), step)
	}
	// A sleep would be too coarse.
	for began, delay := time.Now(), rand.N(600*time.Microsecond); time.Since(began) < delay; {
		continue
	}
	_ = cmd.Process.Kill() // It may have ended by itself.
	_ = cmd.Wait()
	if !reached {
		return fmt.Errorf("it ended before %q: %v", step, cmd.ProcessState)
	}
	return nil
}

// Under load, a command may speak before the reaper has said that it started.
func TestStressACommandThatRanIsNoFailedSetUp(t *testing.T) {
	runs, p := stressRuns(t), newPlace(t).onLandlock()
	repeat(t, runs, func(int) error {
		cmd := p.command("cordon", "--", "sh", "-c", "echo $PPID; exec sleep 1000")
		stdout, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return err
		}
		var reaper int
		if _, err = fmt.Fscan(stdout, &reaper); err == nil {
			err = unix.Kill(reaper, unix.SIGKILL)
		}
		ended := cmd.Wait()
		if cmd.ProcessState.ExitCode() != 137 {
			return errors.Join(err, fmt.Errorf("got %v", cmd.ProcessState), ended)
		}
		return err
	})
}

// judge takes a run that worked, a command's own failure, or one line from cordon.
func judge(output []byte, err error) error {
	exit, _ := errors.AsType[*exec.ExitError](err)
	text := string(output)
	switch {
	case strings.Contains(text, "goroutine "):
	case err == nil, exit != nil && strings.HasPrefix(text, "started"):
		return nil
	case strings.HasPrefix(text, "echo: error while loading"), strings.Contains(text, "descriptors were lost"):
		// The supervisor ran out of descriptors once the command may have started.
		return nil
	case exit != nil && exit.ExitCode() == 125 && strings.HasPrefix(text, "cordon: ") && strings.Count(text, "\n") == 1:
		return nil
	}
	return fmt.Errorf("%.400q: %w", output, err)
}

func TestStressAVanishingWorkspace(t *testing.T) {
	runs := stressRuns(t) / 20
	eachStressed(t, func(t *testing.T, s stressed) {
		longest := s.lifetime()
		repeat(t, runs, func(i int) error {
			dir := filepath.Join(s.home, strconv.Itoa(i))
			if err := os.CopyFS(dir, os.DirFS(s.workspace)); err != nil {
				return err
			}
			removed := make(chan error)
			time.AfterFunc(rand.N(longest), func() {
				removed <- os.Rename(dir, dir+".gone")
				removed <- os.RemoveAll(dir + ".gone")
			})
			err := judge(s.cordon("-C", dir, "--", "sh", "-c",
				"exec 2>/dev/null; echo started; "+busyScript).CombinedOutput())
			return errors.Join(err, <-removed, <-removed)
		})
	})
}

func TestStressFewDescriptors(t *testing.T) {
	stressRuns(t)
	eachStressed(t, func(t *testing.T, s stressed) {
		// Below this, Go's runtime cannot start.
		const fewest, most = 8, 96
		var worked atomic.Int64
		repeat(t, most-fewest, func(i int) error {
			cmd := s.cordon(append(demanding(), "--", "echo", "started")...)
			cmd.Path = "/bin/sh"
			cmd.Args = append([]string{"sh", "-c", `ulimit -n $0; exec "$@"`, strconv.Itoa(fewest + i - 1)},
				cmd.Args...)
			output, err := cmd.CombinedOutput()
			if err == nil {
				worked.Add(1)
			}
			return judge(output, err)
		})
		if worked.Load() == 0 || worked.Load() == most-fewest {
			t.Errorf("%d runs worked, so the limit never began or never ceased to matter", worked.Load())
		}
	})
}

// onAFullDisk runs its arguments with a state and a temporary directory that have room for $0 more
// files. It prints what is left there of the run.
const onAFullDisk = `mount -t tmpfs -o size=$((4 + $0 / 8 * 4))k,nr_inodes=$((1 + $0)) tmpfs "$TMPDIR" || exit
	XDG_STATE_HOME=$TMPDIR "$@"
	status=$?
	find "$TMPDIR" -path '*/homes/*/home' -prune -o '(' -name 'run-*' -o -name 'cordon-?*' ! -path "$TMPDIR" \
		-o -name '.*' -o -path '*/placeholders/*' ')' -print >&3
	exit $status`

func TestStressAFullDisk(t *testing.T) {
	stressRuns(t)
	eachStressed(t, func(t *testing.T, s stressed) {
		const most = 160
		worked := 0
		for step := range most {
			room := step + step*step/most
			left, err := os.CreateTemp(t.TempDir(), "left")
			must(t, err)
			cmd := s.cordon("--best-effort", "--deny", "absent/file", "--", "sh", "-c",
				"exec 2>/dev/null; echo started; head -c 1M /dev/zero >~/.cache/file; true")
			cmd.Args = append([]string{"unshare", "--map-root-user", "--mount", "sh", "-c",
				onAFullDisk, strconv.Itoa(room)}, cmd.Args...)
			cmd.Path = "/usr/bin/unshare"
			cmd.ExtraFiles = []*os.File{left}
			output, err := cmd.CombinedOutput()
			if err == nil {
				worked++
			}
			names, readErr := os.ReadFile(left.Name())
			if err = errors.Join(judge(output, err), readErr, left.Close()); err != nil || len(names) > 0 {
				t.Errorf("with room for %d files: %v; left: %s", room, err, names)
			}
		}
		if worked == 0 || worked == most {
			t.Errorf("%d runs worked, so the disk never began or never ceased to matter", worked)
		}
	})
}
