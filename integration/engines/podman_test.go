//go:build linux && engines

package engines

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestPodman(t *testing.T) {
	if !enterRig(t, "podman", "conmon", "busybox", "script", "setarch", "ldd") {
		return
	}
	// The runtime is registered by name, as docs/engines.md says. This file also
	// stands in for the machine's own settings.
	const config = "/run/containers.conf"
	must(t, os.WriteFile(config, []byte("[engine.runtimes]\ncordon = ["+strconv.Quote(cordon)+"]\n"), 0o644))
	t.Setenv("CONTAINERS_CONF", config)
	var e podman
	testEngine(t, e)

	// Podman picks these statuses by the wording of the runtime's error.
	t.Run("missing command", func(t *testing.T) {
		for _, name := range []string{"/no-such-program", "no-such-program"} {
			try(t, e.runArgs(newContainer(t), name)...).want(t, 127, name)
		}
	})
	t.Run("not executable", func(t *testing.T) {
		c := newContainer(t)
		startIdle(t, e, c)
		defer e.destroy(t, c.id)
		for _, name := range []string{"/etc/passwd", "/etc"} {
			try(t, e.runArgs(newContainer(t), name)...).want(t, 126, "permission denied")
			try(t, podmanArgs("exec", c.id, name)...).want(t, 126, "permission denied")
		}
	})
	t.Run("update", func(t *testing.T) {
		c := newContainer(t)
		startIdle(t, e, c)
		defer e.destroy(t, c.id)
		output(t, podmanArgs("update", "--memory", "64m", "--cpus", "0.5", "--cpu-shares", "256", c.id)...)
		cgroup := e.cgroup(t, c.id)
		wantCgroup(t, cgroup, "memory.limit_in_bytes", "67108864")
		wantCgroup(t, cgroup, "cpu.cfs_quota_us", "50000")
		wantCgroup(t, cgroup, "cpu.shares", "256")
	})
	t.Run("cordon inside", testCordonInside)
	t.Run("seccomp", func(t *testing.T) {
		// The default profile refuses personality(2) with ADDR_NO_RANDOMIZE, by its argument.
		c := newContainer(t)
		script := "echo started; " + addProgram(t, c.rootfs, "setarch") + " linux64 -R echo changed"
		try(t, e.runArgs(c, "sh", "-c", script)...).want(t, 1, "started", "failed to set personality")

		args := e.runArgs(c, "sh", "-c", script)
		args = slices.Insert(args, slices.Index(args, "--rootfs"), "--security-opt", "seccomp=unconfined")
		try(t, args...).want(t, 0, "started\nchanged\n")

		startIdle(t, e, c)
		defer e.destroy(t, c.id)
		try(t, e.execArgs(c, "sh", "-c", script)...).want(t, 1, "started", "failed to set personality")
	})
}

func podmanArgs(args ...string) []string {
	return append([]string{
		"podman", "--runtime", "cordon", "--root", "/run/rig/root", "--runroot", "/run/rig/state",
		"--storage-driver", "vfs",
		"--cgroup-manager", "cgroupfs", "--events-backend", "none", "--network-config-dir", "/run/rig/net",
	}, args...)
}

// podman is the engine of that name, run as root.
type podman struct{}

func (podman) runArgs(c container, argv ...string) []string {
	args := podmanArgs("run", "--name", c.id, "--network", "none",
		"--detach="+strconv.FormatBool(c.detach), "--rm="+strconv.FormatBool(!c.detach))
	if c.terminal {
		args = append(args, "--interactive", "--tty")
	}
	if c.annotation != "" {
		// Podman 4.3 reads this flag as a line of CSV.
		args = append(args, "--annotation", `"`+strings.ReplaceAll(c.annotation, `"`, `""`)+`"`)
	}
	return slices.Concat(args, []string{"--rootfs", c.rootfs}, argv)
}

func (podman) execArgs(c container, argv ...string) []string {
	args := podmanArgs("exec")
	if c.terminal {
		args = append(args, "--interactive", "--tty")
	}
	return slices.Concat(args, []string{c.id}, argv)
}

func (podman) subcommandArgs(subcommand string, args ...string) []string {
	if subcommand == "resume" {
		subcommand = "unpause"
	}
	return append(podmanArgs(subcommand), args...)
}

func (podman) cgroup(t *testing.T, id string) string {
	t.Helper()
	return output(t, podmanArgs("inspect", "--format", "{{.State.CgroupPath}}", id)...)
}

func (podman) stateArgs(t *testing.T, id string) []string {
	t.Helper()
	return []string{cordon, "state", output(t, podmanArgs("inspect", "--format", "{{.Id}}", id)...)}
}

func (podman) collect(t *testing.T, id string) int {
	t.Helper()
	status, err := strconv.Atoi(output(t, podmanArgs("wait", id)...))
	must(t, err)
	output(t, podmanArgs("rm", id)...)
	return status
}

func (podman) destroy(t *testing.T, id string) {
	t.Helper()
	output(t, podmanArgs("rm", "--force", "--time", "0", id)...)
}
