//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// unprivilegedID is who runs the sandboxes when root runs the benchmarks.
const unprivilegedID = 54321

// A bench is a throw-away home with four tools' caches, four credential stores and a git repository in it.
type bench struct {
	top, home, workspace, cordon, runc, peers string
	rounds                                    int
	// user is nil unless the caller is root.
	user *syscall.Credential
}

func newBench(cordon string, rounds int) (b *bench, err error) {
	b = &bench{rounds: rounds}
	// Not /tmp, which a sandbox treats specially.
	parent := "/var/lib"
	if os.Geteuid() == 0 {
		b.user = &syscall.Credential{Uid: unprivilegedID, Gid: unprivilegedID}
	} else if parent, err = os.UserHomeDir(); err != nil {
		return nil, err
	}
	if b.top, err = os.MkdirTemp(parent, "cordon-bench-"); err != nil {
		return nil, err
	}
	// The binary gets a directory of its own, since libcontainer must copy one that lies beside its state.
	b.cordon = filepath.Join(b.top, "bin/cordon")
	b.home = filepath.Join(b.top, "home")
	b.workspace = filepath.Join(b.home, "project")
	if err := b.setUp(cordon); err != nil {
		return nil, errors.Join(err, os.RemoveAll(b.top))
	}
	return b, nil
}

func (b *bench) setUp(cordon string) error {
	binary, err := os.ReadFile(cordon)
	if err != nil {
		return err
	}
	err = errors.Join(os.Mkdir(filepath.Dir(b.cordon), 0o755), os.WriteFile(b.cordon, binary, 0o755),
		os.Chmod(b.top, 0o755), b.giveToUser(b.top))
	if err != nil {
		return err
	}
	return b.shell(b.top, `git init -q home/project; cd home
		mkdir -p .cache .npm .cargo go/pkg .ssh .aws .config/gh; touch .netrc`)
}

// giveToUser makes the unprivileged user a file's owner, when root runs the benchmarks.
func (b *bench) giveToUser(path string) error {
	if b.user == nil {
		return nil
	}
	return os.Chown(path, unprivilegedID, unprivilegedID)
}

// copyOfSelf returns this program at a path that the unprivileged user can reach.
func (b *bench) copyOfSelf() (string, error) {
	self := filepath.Join(b.top, "bin/bench")
	binary, err := os.ReadFile("/proc/self/exe")
	return self, errors.Join(err, os.WriteFile(self, binary, 0o755))
}

// command runs args in the workspace, unprivileged.
func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = b.workspace
	cmd.Stderr = os.Stderr
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + b.home}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: b.user}
	return cmd
}

func (b *bench) shell(dir, script string) error {
	cmd := b.command("sh", "-ec", script)
	cmd.Dir = dir
	return cmd.Run()
}

// A contender makes the command to be timed, anew for each round.
type contender struct {
	name    string
	command func() (*exec.Cmd, error)
	// call, if set, is timed in its place.
	call func() error
	// measure, if set, returns the time itself.
	measure func() (time.Duration, error)
}

func (b *bench) plain(name string, args ...string) contender {
	return contender{name: name, command: func() (*exec.Cmd, error) { return b.command(args...), nil }}
}

// race times the contenders in turn, and prints each against the first.
func (b *bench) race(title string, rounds int, contenders ...contender) error {
	_, err := b.medians(title, rounds, contenders...)
	return err
}

// medians is race, and returns each contender's.
func (b *bench) medians(title string, rounds int, contenders ...contender) (medians []time.Duration, err error) {
	const warmUp = 3
	times := make([][]time.Duration, len(contenders))
	for round := range warmUp + rounds {
		// Shuffled, so that nobody always pays for the same neighbour's tear-down.
		for _, i := range rand.Perm(len(contenders)) {
			elapsed, err := contenders[i].time()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			if round >= warmUp {
				times[i] = append(times[i], elapsed)
			}
		}
	}
	fmt.Printf("%s, %d interleaved rounds\n%-28s %9s %9s   ratio of medians\n", title, rounds, "", "median", "p95")
	for i, c := range contenders {
		slices.Sort(times[i])
		median, p95 := times[i][rounds/2], times[i][rounds*95/100]
		fmt.Printf("%-28s %6.2f ms %6.2f ms   %.2f× %s\n", c.name, median.Seconds()*1000, p95.Seconds()*1000,
			float64(median)/float64(times[0][rounds/2]), contenders[0].name)
		medians = append(medians, median)
	}
	return medians, nil
}

func (c contender) time() (time.Duration, error) {
	if c.measure != nil {
		return c.measure()
	}
	if c.call != nil {
		began := time.Now()
		err := c.call()
		return time.Since(began), err
	}
	cmd, err := c.command()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	err = cmd.Run()
	elapsed := time.Since(began)
	for _, file := range cmd.ExtraFiles {
		file.Close()
	}
	return elapsed, err
}
