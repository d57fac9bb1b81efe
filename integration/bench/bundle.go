//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/specs"
)

// bundle runs one busybox bundle under each OCI runtime.
func bundle(b *bench) error {
	if b.user == nil {
		fmt.Println("Running a bundle: skipped, since it needs root")
		return nil
	}
	dir, id := filepath.Join(b.top, "bundle"), filepath.Base(b.top)
	if err := b.makeBundle(dir, id); err != nil {
		return err
	}
	run := func(name, program string) contender {
		return contender{name: name, command: func() (*exec.Cmd, error) {
			cmd := exec.Command(program, "--root", filepath.Join(b.top, "state-"+name), "run", "--bundle", dir, id)
			cmd.Stderr = os.Stderr
			return cmd, nil
		}}
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread, and its mount namespace, end with the goroutine
		if err := hideHybridCgroups(); err != nil {
			result <- err
			return
		}
		result <- b.race("Running a busybox bundle, as root", b.rounds,
			run("runc", b.runc), run("cordon", b.cordon), run("crun", "crun"))
	}()
	return <-result
}

func (b *bench) makeBundle(dir, id string) error {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return err
	}
	err = errors.Join(
		exec.Command("install", "-D", busybox, filepath.Join(dir, "rootfs/true")).Run(),
		exec.Command(b.cordon, "spec", "--bundle", dir).Run(),
	)
	if err != nil {
		return err
	}
	file := filepath.Join(dir, specs.ConfigName)
	spec, err := specs.Load(file)
	if err != nil {
		return err
	}
	spec.Version = "1.0.2" // Debian's crun reads no later version.
	spec.Linux.CgroupsPath = "/" + id
	spec.Process.Terminal = false
	spec.Process.Args = []string{"/true"}
	text, err := json.Marshal(spec)
	return errors.Join(err, os.WriteFile(file, text, 0o644))
}

// hideHybridCgroups unmounts, for this thread's children alone, the cgroup v2
// tree that crun refuses to see beside v1.
func hideHybridCgroups() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Unmount("/sys/fs/cgroup/unified", 0); err != nil && !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}
