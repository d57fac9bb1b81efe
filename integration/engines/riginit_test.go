//go:build linux && engines

package engines

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// initName is the argv[0] under which the test binary is a rig's PID 1.
	initName = "rig-init"
	// rigTemp is a rig's TMPDIR. It is short because sockets lie below it.
	rigTemp = "/run/t"
)

// rigInit furnishes a rig, runs argv in it and returns its exit status.
func rigInit(cgroup string, argv []string) (int, error) {
	if os.Getpid() != 1 {
		return 0, errors.New("not in namespaces of its own")
	}
	// The cgroup namespace is entered by one thread, which must also mount and fork.
	runtime.LockOSThread()
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, fmt.Errorf("make mounts private: %w", err)
	}
	if err := rerootCgroups(cgroup); err != nil {
		return 0, err
	}
	if err := furnish(); err != nil {
		return 0, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	// Orphans are reaped too: a zombie would look like a container that still runs.
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, fmt.Errorf("wait: %w", err)
		case pid != cmd.Process.Pid:
		case status.Signaled():
			return 128 + int(status.Signal()), thaw("")
		default:
			return status.ExitStatus(), thaw("")
		}
	}
}

// rerootCgroups joins a cgroup, and shows it as the root of every hierarchy.
func rerootCgroups(cgroup string) error {
	all, err := hierarchies()
	if err != nil {
		return err
	}
	for _, h := range all {
		if err := os.WriteFile(filepath.Join(h.dir, cgroup, "cgroup.procs"), []byte("0"), 0); err != nil {
			return err
		}
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("enter a cgroup namespace: %w", err)
	}
	// Merely covered, the old mounts would still mislead those who read mountinfo.
	if err := unix.Unmount(cgroupRoot, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("unmount %s: %w", cgroupRoot, err)
	}
	if err := mount("tmpfs", cgroupRoot, "mode=755"); err != nil {
		return err
	}
	for _, h := range all {
		if err := os.Mkdir(h.dir, 0o755); err != nil {
			return err
		}
		if err := mount(h.fsType, h.dir, h.options); err != nil {
			return err
		}
		// Controllers that share a hierarchy, as in "cpu,cpuacct", are found by links.
		if controllers := strings.Split(filepath.Base(h.dir), ","); len(controllers) > 1 {
			for _, controller := range controllers {
				if err := os.Symlink(h.dir, filepath.Join(cgroupRoot, controller)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// furnish hides the sockets and state of the machine's own engines, and brings up the loopback.
func furnish() error {
	return errors.Join(
		mount("proc", "/proc", ""),
		mount("tmpfs", "/dev/shm", ""),
		mount("tmpfs", "/run", "mode=755"),
		os.Mkdir(rigTemp, 0o755),
		raiseLoopback(),
	)
}

func mount(fsType, dir, options string) error {
	if err := unix.Mount(fsType, dir, fsType, 0, options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", fsType, dir, err)
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("SIOCSIFFLAGS", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
