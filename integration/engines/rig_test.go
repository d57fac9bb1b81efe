//go:build linux && engines

package engines

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

const (
	// rigVariable is set for all that runs in a rig.
	rigVariable = "CORDON_TEST_RIG"
	// rigLimit ends a rig that hangs, while there is still time to remove its cgroups.
	rigLimit = 4 * time.Minute
)

// needRig skips a test on a machine that cannot hold a rig. CI must be able to.
func needRig(t *testing.T) {
	t.Helper()
	stop := t.Skip
	if testhost.InCI() {
		stop = t.Fatal
	}
	if os.Geteuid() != 0 {
		stop("the rigs need root")
	}
	if _, err := os.Stat(filepath.Join(cgroupRoot, "freezer", "tasks")); err != nil {
		stop("the rigs need cgroup v1: ", err)
	}
}

// runInRig runs a command in a rig: new mount, PID, network and cgroup namespaces,
// with an empty /run and a throw-away cgroup as the root of every hierarchy.
// Whatever the command starts or mounts ends with it.
func runInRig(t *testing.T, dir string, env []string, argv ...string) result {
	t.Helper()
	all, err := hierarchies()
	must(t, err)
	name := "cordon-rig-" + rand.Text()
	defer func() {
		for _, h := range all {
			eventually(t, "the removal of the rig's cgroups", func() error {
				return eachCgroup(filepath.Join(h.dir, name), os.Remove)
			})
		}
	}()
	for _, h := range all {
		must(t, h.create(name))
	}

	ctx, cancel := context.WithTimeout(t.Context(), rigLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/proc/self/exe")
	cmd.Args = append([]string{initName, name}, argv...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), rigVariable+"=1", "TMPDIR="+rigTemp, testhost.BinaryVariable+"="+cordon)
	cmd.Env = append(cmd.Env, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET,
		Pdeathsig:  syscall.SIGKILL,
	}
	cmd.Cancel = func() error { return errors.Join(cmd.Process.Kill(), thaw(name)) }
	return capture(t, cmd)
}

// enterRig reports whether the calling top-level test is in a rig. If it is not,
// enterRig runs it again in one and takes over the outcome; the caller then returns.
func enterRig(t *testing.T, programs ...string) bool {
	t.Helper()
	if insideRig() {
		return true
	}
	needRig(t)
	testhost.NeedPrograms(t, programs...)
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	pattern := "^" + t.Name() + "$"
	if _, subtests, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		pattern += "/" + subtests
	}
	got := runInRig(t, "", nil, self, "-test.v", "-test.run="+pattern)
	t.Logf("in the rig:\n%s%s", got.stdout, got.stderr)
	if got.status != 0 || !strings.Contains(got.stdout, "--- PASS: "+t.Name()+" ") {
		t.Errorf("the test did not pass in the rig: exit status %d", got.status)
	}
	return false
}

func insideRig() bool { return os.Getenv(rigVariable) != "" }
