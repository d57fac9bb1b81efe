//go:build linux && engines

package engines

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const containerdSocket = "/run/rig/containerd.sock"

var containerdPrograms = []string{"containerd", "containerd-shim-runc-v2", "ctr", "busybox"}

func TestContainerd(t *testing.T) {
	if !enterRig(t, append(containerdPrograms, "script")...) {
		return
	}
	startContainerd(t, `version = 2
disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]`)
	var e containerd
	testEngine(t, e)

	t.Run("missing command", func(t *testing.T) {
		try(t, e.runArgs(newContainer(t), "/no-such-program")...).wantFailure(t, "/no-such-program",
			"no such file or directory")
	})
	t.Run("ps", func(t *testing.T) {
		c := newContainer(t)
		startIdle(t, e, c)
		defer e.destroy(t, c.id)
		var state struct{ Pid int }
		decode(t, output(t, e.stateArgs(t, c.id)...), &state)
		got := output(t, e.subcommandArgs("ps", c.id)...)
		if !slices.Contains(strings.Fields(got), strconv.Itoa(state.Pid)) {
			t.Errorf("process %d is not in:\n%s", state.Pid, got)
		}
	})
}

// startContainerd starts a daemon that keeps everything in the rig's /run.
func startContainerd(t *testing.T, config string) {
	t.Helper()
	// Otherwise ctr 2 adds its remarks on cgroup v1 to a container's stderr.
	t.Setenv("CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS", "true")
	dir := filepath.Dir(containerdSocket)
	must(t, os.MkdirAll(dir, 0o755))
	must(t, os.WriteFile(dir+"/config.toml", []byte(config), 0o644))
	daemon := exec.CommandContext(t.Context(), "containerd", "--config", dir+"/config.toml",
		"--root", dir+"/root", "--state", dir+"/state", "--address", containerdSocket)
	log, err := os.Create(dir + "/log")
	must(t, err)
	defer log.Close()
	daemon.Stdout, daemon.Stderr = log, log
	must(t, daemon.Start())
	t.Cleanup(func() {
		_ = daemon.Wait() // the end of the test has killed it
		if text, err := os.ReadFile(log.Name()); err == nil && t.Failed() {
			t.Logf("the end of containerd's log:\n%s", text[max(0, len(text)-4000):])
		}
	})
	eventually(t, "containerd", func() error { return try(t, ctr("--connect-timeout", "200ms", "version")...).err() })
}

func ctr(args ...string) []string {
	return append([]string{"ctr", "--address", containerdSocket}, args...)
}

// containerd is the engine that ctr drives. It has no subcommand for update, which TestKubernetes covers.
type containerd struct{}

func (containerd) runArgs(c container, argv ...string) []string {
	args := ctr("run", "--runc-binary", cordon, "--env", "PATH=/bin",
		"--detach="+strconv.FormatBool(c.detach), "--rm="+strconv.FormatBool(!c.detach),
		"--tty="+strconv.FormatBool(c.terminal))
	if c.annotation != "" {
		args = append(args, "--annotation", c.annotation)
	}
	return slices.Concat(args, []string{"--rootfs", c.rootfs, c.id}, argv)
}

func (containerd) execArgs(c container, argv ...string) []string {
	return append(ctr("task", "exec", "--exec-id", rand.Text(), "--tty="+strconv.FormatBool(c.terminal), c.id), argv...)
}

func (containerd) subcommandArgs(subcommand string, args ...string) []string {
	return append(ctr("task", subcommand), args...)
}

func (containerd) cgroup(_ *testing.T, id string) string { return "/default/" + id }

func (containerd) stateArgs(_ *testing.T, id string) []string {
	return []string{cordon, "--root", "/run/containerd/runc/default", "state", id}
}

func (containerd) collect(t *testing.T, id string) int {
	t.Helper()
	stopped := regexp.MustCompile(id + `\s+\d+\s+STOPPED`)
	eventually(t, "the end of "+id, func() error {
		if tasks := output(t, ctr("task", "list")...); !stopped.MatchString(tasks) {
			return errors.New(tasks)
		}
		return nil
	})
	got := try(t, ctr("task", "delete", id)...)
	got.want(t, 0)
	output(t, ctr("container", "delete", id)...)
	// ctr tells a task's exit status only in a warning, and 0 not at all.
	match := regexp.MustCompile(`exit code (\d+)`).FindStringSubmatch(got.stderr)
	if match == nil {
		return 0
	}
	status, err := strconv.Atoi(match[1])
	must(t, err)
	return status
}

func (containerd) destroy(t *testing.T, id string) {
	t.Helper()
	output(t, ctr("task", "delete", "--force", id)...)
	output(t, ctr("container", "delete", id)...)
}
