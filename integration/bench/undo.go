//go:build linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// undo measures what a restore point adds to a run, once the first exists.
func undo(b *bench) error {
	large, err := b.largeTree()
	if err != nil {
		return err
	}
	medium := filepath.Join(b.home, "medium")
	// Git reads a file again for as long as it is no older than the index.
	const commit = `git add .; git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all
		sleep 1; git status`
	err = errors.Join(b.shell(b.home, "git init -q medium"), fill(medium, []int{5, 10, 5}, 20),
		b.shell(medium, commit), b.shell(large, commit))
	if err != nil {
		return err
	}
	in := func(name, dir string, args ...string) contender {
		return contender{name: name, command: func() (*exec.Cmd, error) {
			cmd := b.command(args...)
			cmd.Dir = dir
			return cmd, nil
		}}
	}
	err = b.race("A restore point of 5,000 files", b.rounds,
		in("an empty workspace", b.workspace, b.cordon, "--", "true"),
		in("5,000 files", medium, b.cordon, "--", "true"),
		in("5,000, with --no-undo", medium, b.cordon, "--no-undo", "--", "true"))
	if err != nil {
		return err
	}
	fmt.Println()
	medians, err := b.medians("A restore point of 200,000 files", max(b.rounds/10, 1),
		in("a run that scans nothing", large, b.cordon, "--no-undo", "--unguard", ".", "--", "true"),
		in("git status", large, "git", "status"),
		in("a run", large, b.cordon, "--", "true"))
	if err != nil {
		return err
	}
	bare, status, kept := medians[0], medians[1], medians[2]
	fmt.Printf("a run takes %.2f× the time of a bare one and two git status\n", float64(kept)/float64(bare+2*status))
	return nil
}
