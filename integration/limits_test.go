//go:build linux

package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
)

const cgroupRoot = "/sys/fs/cgroup"

func isCgroupV2() bool { return unix.Access(cgroupRoot+"/cgroup.controllers", unix.F_OK) == nil }

func hasUserSystemd() bool {
	socket := fmt.Sprintf("/run/user/%d/systemd/private", os.Geteuid())
	return os.Geteuid() != 0 && isCgroupV2() && unix.Access(socket, unix.W_OK) == nil
}

// hasCgroups reports whether this user can make a cgroup beside its own, or get one from systemd.
func hasCgroups() bool {
	if !isCgroupV2() {
		return unix.Access(cgroupRoot+"/memory", unix.W_OK) == nil
	}
	return hasUserSystemd() || unix.Access(filepath.Dir(cgroupOf(os.Getpid(), "")), unix.W_OK) == nil
}

func needCgroups(t *testing.T) {
	t.Helper()
	if !hasCgroups() {
		t.Skip("this user has no cgroup to make others in")
	}
}

// cgroupOf returns the directory of a process's cgroup for a controller.
func cgroupOf(pid int, controller string) string {
	if isCgroupV2() {
		controller = ""
	}
	for line := range strings.Lines(readProc(pid, "cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if slices.Contains(strings.Split(fields[1], ","), controller) {
			return filepath.Join(cgroupRoot, controller, fields[2])
		}
	}
	return ""
}

func readProc(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return strings.TrimSpace(string(text))
}

func TestOnlyCommandsAreTheOOMKillersFirstChoice(t *testing.T) {
	own := readProc(os.Getpid(), "oom_score_adj")
	if own == "1000" {
		t.Skip("the tests have the highest score themselves")
	}
	onEachBackend(t, func(t *testing.T, p place) {
		r := p.start("echo ready; read -r _; exit 0")
		pids := tree(t, r.Process.Pid)
		last := len(pids) - 1
		if score := readProc(pids[last], "oom_score_adj"); score != "1000" {
			t.Errorf("the command's score is %s", score)
		}
		differs := func(pid int) bool { return readProc(pid, "oom_score_adj") != own }
		eventually(t, "cordon's processes have the caller's score", func() bool {
			return !slices.ContainsFunc(pids[:last], differs)
		})
		r.stdin.Close()
		r.finish(report.Exited, 0)
	})
}

func TestLimitsReachTheCgroupAndLeaveNone(t *testing.T) {
	needCgroups(t)
	onEachBackend(t, func(t *testing.T, p place) {
		for victim := range 2 {
			r := p.start("echo ready; read -r _", "--cpus", "0.5")
			pids := tree(t, r.Process.Pid)
			dir := cgroupOf(pids[len(pids)-1], "cpu")
			v1, _ := os.ReadFile(dir + "/cpu.cfs_quota_us")
			v2, _ := os.ReadFile(dir + "/cpu.max")
			if quota := string(v1) + string(v2); !strings.HasPrefix(quota, "50000") {
				t.Errorf("the quota of %s is %q", dir, quota)
			}
			made := []string{dir, cgroupOf(pids[len(pids)-1], "memory")}
			if hasUserSystemd() {
				made = append(made, filepath.Dir(dir)) // This is the scope.
			}
			if err := errors.Join(unix.Kill(pids[victim], unix.SIGKILL), r.Wait()); err == nil {
				t.Error("cordon succeeded")
			}
			eventually(t, fmt.Sprintf("%v go once process %d is killed", made, victim), func() bool {
				return !slices.ContainsFunc(made, func(dir string) bool { return unix.Access(dir, unix.F_OK) == nil })
			})
		}
	})
}

func TestACommandCanNeitherLiftItsLimitsNorLeave(t *testing.T) {
	needCgroups(t)
	// With the host's network, the container backend shows the host's /sys.
	const script = `echo ready; read -r dir; echo max >$dir/pids.max; echo $?; ` +
		`echo 0 >$dir/../$OTHER/cgroup.procs; echo $?; read -r _; exit 0`
	onEachBackend(t, func(t *testing.T, p place) {
		other := "other-" + filepath.Base(p.home)
		r := p.start("OTHER="+other+"; "+script, "--pids", "20", "--net", "host")
		pids := tree(t, r.Process.Pid)
		dir := cgroupOf(pids[len(pids)-1], "pids")
		sibling := filepath.Join(dir, "..", other)
		must(t, os.Mkdir(sibling, 0o755))
		defer os.Remove(sibling) //nolint:errcheck // It goes with a scope.
		fmt.Fprintln(r.stdin, dir)
		if lifted, left := r.line(), r.line(); lifted == "0" || left == "0" {
			t.Errorf("lifting the limit gave %s, and leaving %s", lifted, left)
		}
		// The same user can do both from outside.
		must(t, os.WriteFile(dir+"/pids.max", []byte("max"), 0))
		must(t, os.WriteFile(sibling+"/cgroup.procs", fmt.Append(nil, pids[len(pids)-1]), 0))
		r.stdin.Close()
		r.finish(report.Exited, 0)
	})
}
