//go:build linux

package integration

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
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

	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/report"
)

// patience bounds every wait. It is long, since no test is about speed.
const patience = 60 * time.Second

// A place is a fresh home with a workspace in it.
type place struct {
	t               *testing.T
	home, workspace string
	// named has `cordon` stand for `cordon in dev`.
	named bool
}

func newPlace(t *testing.T) place {
	t.Helper()
	t.Parallel()
	home := newDir(t)
	p := place{t: t, home: home, workspace: filepath.Join(home, "project")}
	must(t, os.Mkdir(p.workspace, 0o755))
	return p
}

// onLandlock makes the landlock backend the default in p.
func (p place) onLandlock() place {
	p.t.Helper()
	if landlock.KernelABI() == 0 {
		p.t.Skip("this kernel lacks Landlock")
	}
	dir := filepath.Join(p.home, ".config/cordon")
	must(p.t, errors.Join(os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "policy.toml"), []byte(`backend = "landlock"`), 0o644)))
	return p
}

func onEachBackend(t *testing.T, test func(*testing.T, place)) {
	t.Helper()
	t.Parallel()
	t.Run("auto", func(t *testing.T) { test(t, newPlace(t)) })
	t.Run("landlock", func(t *testing.T) { test(t, newPlace(t).onLandlock()) })
}

// inEachSandbox is for what holds in a named sandbox as in a fresh one.
func inEachSandbox(t *testing.T, test func(*testing.T, place)) {
	t.Helper()
	t.Parallel()
	t.Run("fresh", func(t *testing.T) { onEachBackend(t, test) })
	t.Run("named", func(t *testing.T) { onEachBackend(t, func(t *testing.T, p place) { test(t, p.up()) }) })
}

func (p place) command(name string, args ...string) *exec.Cmd {
	path := os.Getenv("PATH")
	if p.named {
		path = shimDir() + ":" + path
		if name == "cordon" {
			name = filepath.Join(shimDir(), name)
		}
	}
	cmd := exec.CommandContext(p.t.Context(), name, args...)
	cmd.Dir = p.workspace
	cmd.Env = []string{"PATH=" + path, "HOME=" + p.home, "LC_ALL=C"}
	return cmd
}

func (p place) hasCleanedUp() bool {
	_, err := os.Lstat(filepath.Join(p.workspace, "cleaned"))
	return err == nil
}

// A run is a cordon whose script has printed its first line.
type run struct {
	place
	*exec.Cmd
	stdin  io.WriteCloser
	pipe   *os.File
	stdout *bufio.Reader
	stderr strings.Builder
}

func (p place) start(script string, flags ...string) *run {
	p.t.Helper()
	args := slices.Concat([]string{"--report", "../report.json"}, flags, []string{"--", "sh", "-c", script})
	r := &run{place: p, Cmd: p.command("cordon", args...)}
	// A group of its own is no orphan, so that it can be stopped.
	r.Stderr = &r.stderr
	r.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, inErr := r.StdinPipe()
	stdout, outErr := r.StdoutPipe()
	must(p.t, errors.Join(inErr, outErr, r.Start()))
	r.stdin = stdin
	r.pipe = stdout.(*os.File)
	r.stdout = bufio.NewReader(stdout)
	r.line()
	return r
}

func (r *run) line() string {
	r.t.Helper()
	must(r.t, r.pipe.SetReadDeadline(time.Now().Add(patience)))
	line, err := r.stdout.ReadString('\n')
	if err != nil {
		r.t.Fatalf("no line: %v; cordon ended with %v: %s", err, errors.Join(r.Process.Kill(), r.Wait()), &r.stderr)
	}
	return strings.TrimSuffix(line, "\n")
}

// finish checks how the run ends, by its status and by its report.
func (r *run) finish(outcome report.Outcome, status int) (got report.Report) {
	r.t.Helper()
	err := r.Wait()
	if r.ProcessState.ExitCode() != status {
		r.t.Fatalf("got %v, want status %d: %s", err, status, &r.stderr)
	}
	text, err := os.ReadFile(filepath.Join(r.home, "report.json"))
	must(r.t, errors.Join(err, json.Unmarshal(text, &got)))
	if got.Outcome != outcome || got.ExitCode != status {
		r.t.Fatalf("the report is %s, want %s", text, outcome)
	}
	return got
}

// tree returns pid and its descendants, parents first.
func tree(t *testing.T, pid int) []int {
	t.Helper()
	entries, err := os.ReadDir("/proc")
	must(t, err)
	children := map[string][]int{}
	for _, entry := range entries {
		if other, err := strconv.Atoi(entry.Name()); err == nil {
			parent := statusField(other, "PPid")
			children[parent] = append(children[parent], other)
		}
	}
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[strconv.Itoa(pids[i])]...)
	}
	return pids
}

// statusField returns a field's first word, or "" for a process that is gone.
func statusField(pid int, name string) (value string) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

func allGone(pids []int) bool {
	return !slices.ContainsFunc(pids, func(pid int) bool {
		state := statusField(pid, "State")
		return state != "" && state != "Z"
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if !holdsInTime(holds) {
		t.Fatal("never happened: " + what)
	}
}

func holdsInTime(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
