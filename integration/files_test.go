//go:build linux

package integration

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
)

// guardedFiles lays out a guard, a hidden file and a file outside, and returns their paths.
func (p place) guardedFiles() []string {
	p.t.Helper()
	p.host(`mkdir -p .git/hooks ../../` + filepath.Base(p.home) + `-out; echo mine >.git/config; echo hush >secret`)
	outside := p.home + "-out/file"
	must(p.t, os.WriteFile(outside, []byte("mine\n"), 0o644))
	return []string{".git/config", "secret", outside}
}

// outputOf runs a command in the workspace, which must succeed.
func (p place) outputOf(args ...string) string {
	p.t.Helper()
	output, err := p.command(args[0], args[1:]...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%v: %v: %s", args, err, output)
	}
	return string(output)
}

// stamps returns what changes with each file's content, mode, times and links.
func (p place) stamps(files []string) string {
	p.t.Helper()
	return p.outputOf(slices.Concat([]string{"stat", "-c", "%n %s %a %y %z"}, files)...)
}

// The supervisor performs these calls, and each must end as it does in the kernel.
func TestPerformedCallsAgreeWithTheKernel(t *testing.T) {
	p := newPlace(t).onLandlock()
	p.guardedFiles()
	for seed, flags := range [][]string{{}, {"--deny", "secret"}, {"--deny", "secret"}} {
		script := fmt.Sprintf(`mkdir $0%d; cd $0%[1]d; probe fileops %[1]d`, seed)
		want := strings.Split(p.outputOf("sh", "-ec", script, "outside"), "\n")
		inside := slices.Concat([]string{"cordon"}, flags, []string{"--", "sh", "-ec", script, "inside"})
		for i, line := range strings.Split(p.outputOf(inside...), "\n") {
			if i >= len(want) || line != want[i] {
				t.Fatalf("seed %d: inside\n%s\nand outside\n%s", seed, line, want[min(i, len(want)-1)])
			}
		}
	}
}

// raceRounds is how many calls a second thread races with. `make stress` asks for more.
func raceRounds() string { return cmp.Or(os.Getenv("CORDON_TEST_RACES"), "3000") }

func TestNoRaceGetsPastTheSupervisor(t *testing.T) {
	p := newPlace(t).onLandlock()
	files := p.guardedFiles()
	before := p.stamps(files)
	onFiles := func(words ...string) string { return p.outputOf(slices.Concat(words, files)...) }
	got := onFiles("cordon", "--deny", "secret", "--", "probe", "filerace", raceRounds())
	if got != "secret reads 0\n" {
		t.Errorf("got %q", got)
	}
	if after := p.stamps(files); after != before {
		t.Errorf("before:\n%safter:\n%s", before, after)
	}
	// Unconfined, each file is reached.
	got = onFiles("env", "TMPDIR="+p.home, "probe", "filerace", "20000")
	if modes := onFiles("stat", "-c", "%a"); modes+got != "606\n606\n606\nsecret reads 1\n" {
		t.Errorf("unconfined: %s%s", modes, got)
	}
}

func TestAStormOfSignalsMakesNoCallOnAFileFailOrHappenTwice(t *testing.T) {
	onEachBackend(t, func(_ *testing.T, p place) {
		p.guardedFiles()
		p.outputOf("cordon", "--", "probe", "filestorm")
	})
}

// awaitStop returns once a signal has stopped every thread of a process.
func awaitStop(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "the process's stop", func() bool {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		return err == nil && !slices.ContainsFunc(threads, func(thread os.DirEntry) bool {
			id, _ := strconv.Atoi(thread.Name())
			return !strings.HasPrefix(statusField(id, "State"), "T")
		})
	})
}

func TestADeadSupervisorOnlyDeniesFiles(t *testing.T) {
	p := newPlace(t).onLandlock()
	files := p.guardedFiles()
	before := p.stamps(files)
	orphan := "exec probe fileorphan " + strings.Join(files, " ")
	r := p.start(orphan, "--deny", "secret")
	// The reaper would end the command, so it is stopped. The supervisor, which would continue it, is stopped first.
	reaper := tree(t, r.Process.Pid)[1]
	must(t, r.Process.Signal(unix.SIGSTOP))
	awaitStop(t, r.Process.Pid)
	must(t, unix.Kill(reaper, unix.SIGSTOP))
	defer unix.Kill(reaper, unix.SIGCONT) //nolint:errcheck // It is stopped, so it still exists.
	awaitStop(t, reaper)
	must(t, r.Process.Kill())
	eventually(t, "the supervisor's end", func() bool {
		return strings.HasPrefix(statusField(r.Process.Pid, "State"), "Z")
	})
	r.stdin.Close()
	if got := r.line(); got != "worked 0" || p.stamps(files) != before {
		t.Errorf("got %q, and %s", got, p.stamps(files))
	}
	if got := p.outputOf("sh", "-c", orphan); got != "ready\nworked 5\n" {
		t.Errorf("unconfined: %q", got)
	}
}

func TestWhatACommandHasAmongTheHostsThingsGoesWithIt(t *testing.T) {
	for _, victim := range []string{"nobody", "supervisor", "reaper"} {
		t.Run(victim, func(t *testing.T) {
			p := newPlace(t).onLandlock()
			name := fmt.Sprintf("cordon-test-%d-%s", os.Getpid(), victim)
			r := p.start(`set -e; probe sysv make >id; name=` + name + `; mkdir /tmp/$name; ln -s x /tmp/$name.link
				for i in $(seq 20); do echo >/tmp/$name.$i; done; echo >/dev/shm/$name; ` + obey)
			left := func() []string {
				inTmp, _ := filepath.Glob("/tmp/" + name + "*")
				inShm, _ := filepath.Glob("/dev/shm/" + name)
				id, _ := strconv.Atoi(strings.TrimSpace(p.outputOf("cat", "id")))
				if _, err := unix.SysvShmCtl(id, unix.IPC_STAT, &unix.SysvShmDesc{}); err == nil {
					inShm = append(inShm, "a segment")
				}
				return append(inTmp, inShm...)
			}
			if got := left(); len(got) != 24 {
				t.Fatalf("the host has %v", got)
			}
			switch victim {
			case "supervisor":
				must(t, r.Process.Kill())
			case "reaper":
				must(t, unix.Kill(tree(t, r.Process.Pid)[1], unix.SIGKILL))
				r.finish(report.Signalled, 137)
			default:
				r.end()
			}
			eventually(t, "the clean-up", func() bool { return len(left()) == 0 })
		})
	}
}

func TestAWriterThatRetriesNeverGetsIntoGitsConfig(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		p.host("git init -q; echo mine >.envrc")
		r := p.start(`echo ready; until [ -e stop ]; do
			echo '# planted' >>.git/config; echo planted >>.envrc; git config user.name Inside; done 2>/dev/null &
			until [ -e stop ]; do echo '# planted' >>.git/config; done 2>/dev/null; wait`)
		p.host(`for i in $(seq 30); do
			until git config alias.a$i '!true' 2>/dev/null; do :; done
			echo mine >new; mv new .envrc; done; touch stop`)
		r.finish(report.Exited, 0)
		got := p.outputOf("cat", ".git/config", ".envrc")
		if strings.Contains(got, "planted") || strings.Count(got, "!true") != 30 {
			t.Errorf("got %s", got)
		}
	})
}
