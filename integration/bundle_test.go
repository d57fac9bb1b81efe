//go:build linux

package integration

import (
	"crypto/rand"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// applets are the programs of a test's rootfs.
var applets = strings.Fields("sh cat grep id ls mkdir pwd rm sleep stty touch true tty wc")

// makeRootfs gives dir a rootfs of busybox, with the empty directories /data and /other.
func makeRootfs(dir string) error {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return err
	}
	for _, name := range []string{"bin", "data", "other"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, "rootfs", name), 0o755))
	}
	for _, name := range applets {
		err = errors.Join(err, os.Symlink("busybox", filepath.Join(dir, "rootfs/bin", name)))
	}
	return errors.Join(err, copyProgram(busybox, filepath.Join(dir, "rootfs/bin/busybox")))
}

// newID is unique on the machine, since it names a cgroup.
func newID() string { return "cordon-test-" + rand.Text()[:10] }

// cgroupsOf finds a container's cgroups, which are below or beside the caller's.
func cgroupsOf(id string) (found []string) {
	for depth := range 6 {
		matches, _ := filepath.Glob("/sys/fs/cgroup/" + strings.Repeat("*/", depth) + id) // the pattern is well-formed
		found = append(found, matches...)
	}
	return found
}

func isStatic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// bundle SCRIPT makes the workspace a bundle that runs SCRIPT, rootless unless
// the caller is root. It sets $STATE, for --root, and $ID.
func bundle(ts *testscript.TestScript, _ bool, args []string) {
	needs(ts, false, []string{"busybox", "jq"})
	state, id := filepath.Join(ts.Getenv("WORK"), "state"), newID()
	ts.Setenv("STATE", state)
	ts.Setenv("ID", id)
	ts.Setenv("SCRIPT", args[0])
	ts.Defer(func() { _ = exec.Command("cordon", "--root", state, "delete", "--force", id).Run() })
	ts.Check(errors.Join(os.Mkdir(state, 0o755), makeRootfs(ts.Getenv("WS"))))
	ts.Check(ts.Exec("cordon", "spec", fmt.Sprintf("--rootless=%v", os.Geteuid() != 0)))
	edit(ts, false,
		[]string{`.root.readonly = false | .process.terminal = false | .process.args = ["sh", "-c", env.SCRIPT]`})
}

// edit FILTER changes config.json with jq.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", "-c", `jq "$0" config.json >edited.json && mv edited.json config.json`, args[0]))
}

// status STATUS checks the state of container $ID.
func status(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("cordon", "--root", ts.Getenv("STATE"), "state", ts.Getenv("ID")))
	if !strings.Contains(ts.ReadFile("stdout"), fmt.Sprintf(`"status": %q`, args[0])) {
		ts.Fatalf("it is not %s", args[0])
	}
}

// nothing-left checks that no container has state, and $ID no cgroup or mount.
func nothingLeft(ts *testscript.TestScript, _ bool, _ []string) {
	entries, err := os.ReadDir(ts.Getenv("STATE"))
	ts.Check(err)
	cgroups := cgroupsOf(ts.Getenv("ID"))
	mounted := strings.Contains(ts.ReadFile("/proc/self/mountinfo"), ts.Getenv("WORK"))
	if len(entries) > 0 || len(cgroups) > 0 || mounted {
		ts.Fatalf("state: %v; cgroups: %v; mounts: %v", entries, cgroups, mounted)
	}
}

// eventually PROGRAM ARG... runs a program until it succeeds.
func eventuallySucceeds(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(patience); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("it never succeeded")
		}
	}
}
