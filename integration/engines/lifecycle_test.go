//go:build linux && engines

package engines

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// A container is what an engine is asked to run.
type container struct {
	id, rootfs string
	annotation string // KEY=VALUE, if any
	terminal   bool
	detach     bool // otherwise the engine waits for it, and deletes it
}

func newContainer(t *testing.T) container {
	t.Helper()
	return container{id: "c" + rand.Text()[:8], rootfs: newRootfs(t)}
}

// An engine spells the steps that containerd and Podman share.
type engine interface {
	// runArgs and execArgs return the command lines that start argv.
	runArgs(c container, argv ...string) []string
	execArgs(c container, argv ...string) []string
	// subcommandArgs returns the command line for pause, resume or kill, flags before the id.
	subcommandArgs(subcommand string, args ...string) []string
	// cgroup returns the path of a running container's cgroup.
	cgroup(t *testing.T, id string) string
	// stateArgs returns the runtime's own command line for a container's state.
	stateArgs(t *testing.T, id string) []string
	// collect waits for a container to end, deletes it and returns its exit status.
	collect(t *testing.T, id string) int
	// destroy deletes a container that still runs.
	destroy(t *testing.T, id string)
}

// idleScript runs until TERM, which it answers with status 42.
const idleScript = `trap 'exit 42' TERM; echo ready >/work/idle; sleep 1000 & wait`

// startIdle starts c in the background, and waits until it handles signals.
func startIdle(t *testing.T, e engine, c container) {
	t.Helper()
	c.detach = true
	output(t, e.runArgs(c, "sh", "-c", idleScript)...)
	waitForText(t, filepath.Join(c.rootfs, "work/idle"), "ready")
}

// testEngine runs the scenarios that hold under every engine.
func testEngine(t *testing.T, e engine) {
	for _, scenario := range []struct {
		name string
		test func(*testing.T, engine)
	}{
		{"run", testRun},
		{"terminal", testTerminal},
		{"exec", testExec},
		{"pause", testPause},
		{"kill", testKill},
		{"delete", testDelete},
		{"landlock", testLandlock},
		{"nothing writable", testNothingWritable},
		{"malformed annotation", testMalformedAnnotation},
	} {
		t.Run(scenario.name, func(t *testing.T) { scenario.test(t, e) })
	}
}

func testRun(t *testing.T, e engine) {
	for _, status := range []int{0, 7} {
		got := try(t,
			e.runArgs(newContainer(t), "sh", "-c", "echo pid $$; echo aside >&2; exit "+strconv.Itoa(status))...)
		if got.status != status || got.stdout != "pid 1\n" || got.stderr != "aside\n" {
			t.Errorf("want exit status %d, and one line on each stream, of %v", status, got)
		}
	}
}

func testTerminal(t *testing.T, e engine) {
	const script = `read -r word; echo "read $word on $(tty)"; exit 3`
	first := newContainer(t)
	first.terminal = true
	tryOnTerminal(t, "hello\n", e.runArgs(first, "sh", "-c", script)...).want(t, 3, "read hello on /dev/pts/0")

	second := newContainer(t)
	startIdle(t, e, second)
	defer e.destroy(t, second.id)
	second.terminal = true
	tryOnTerminal(t, "again\n", e.execArgs(second, "sh", "-c", script)...).want(t, 3, "read again on /dev/pts/0")
}

func testExec(t *testing.T, e engine) {
	c := newContainer(t)
	startIdle(t, e, c)
	defer e.destroy(t, c.id)
	// It sees the first process as PID 1, and the file that this wrote.
	try(t, e.execArgs(c, "sh", "-c", "cat /proc/1/cmdline /work/idle; exit 5")...).want(t, 5, idleScript+"\x00ready\n")
	try(t, e.execArgs(c, "/no-such-program")...).wantFailure(t, "/no-such-program", "no such file or directory")
}

func testPause(t *testing.T, e engine) {
	c := newContainer(t)
	startIdle(t, e, c)
	defer e.destroy(t, c.id)
	cgroup := e.cgroup(t, c.id)
	output(t, e.subcommandArgs("pause", c.id)...)
	wantCgroup(t, cgroup, "freezer.state", "FROZEN")
	try(t, e.stateArgs(t, c.id)...).want(t, 0, `"paused"`)
	output(t, e.subcommandArgs("resume", c.id)...)
	wantCgroup(t, cgroup, "freezer.state", "THAWED")
	try(t, e.execArgs(c, "echo", "awake")...).want(t, 0, "awake")
}

func testKill(t *testing.T, e engine) {
	for signal, want := range map[string]int{"TERM": 42, "KILL": 137} {
		c := newContainer(t)
		startIdle(t, e, c)
		output(t, e.subcommandArgs("kill", "--signal", signal, c.id)...)
		if got := e.collect(t, c.id); got != want {
			t.Errorf("after %s the exit status is %d, want %d", signal, got, want)
		}
	}
}

func testDelete(t *testing.T, e engine) {
	c := newContainer(t)
	startIdle(t, e, c)
	cgroup, state := e.cgroup(t, c.id), e.stateArgs(t, c.id)
	wantCgroup(t, cgroup, "freezer.state", "THAWED")
	var running struct{ Pid int }
	decode(t, output(t, state...), &running)
	process := filepath.Join("/proc", strconv.Itoa(running.Pid))
	_, err := os.Stat(process)
	must(t, err)

	e.destroy(t, c.id)
	try(t, state...).wantFailure(t, "does not exist")
	wantNoCgroup(t, cgroup)
	if _, err := os.Stat(process); err == nil {
		t.Errorf("%s is left", process)
	}
}
