//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// review compares an empty workspace with one of 200,000 files, and a small change with a larger.
func review(b *bench) error {
	large, err := b.largeTree()
	if err != nil {
		return err
	}
	in := func(dir string, args ...string) *exec.Cmd {
		cmd := b.command(append([]string{b.cordon}, args...)...)
		cmd.Dir = dir
		return cmd
	}
	start := func(name, dir string, flags ...string) contender {
		return contender{name: name,
			command: func() (*exec.Cmd, error) { return in(dir, append(flags, "--", "true")...), nil }}
	}
	err = b.race("Starting `true` under --review", b.rounds, start("an empty workspace", b.workspace, "--review"),
		start("200,000 files", large, "--review"), start("empty, without --review", b.workspace))
	if err != nil {
		return err
	}
	for _, subcommand := range []string{"list", "apply"} {
		after := func(name, dir string, files int) contender {
			return contender{name: name, command: func() (*exec.Cmd, error) {
				// Each round starts from a new set, and from files that are not there.
				script := fmt.Sprintf("%[1]s changes discard 2>/dev/null || true; rm -rf new; "+
					"%[1]s --review -- sh -c 'mkdir new; cd new; seq %d | xargs touch' 2>/dev/null", b.cordon, files)
				cmd := in(dir, "changes", subcommand)
				cmd.Stderr = nil // each apply says that it is done
				return cmd, b.shell(dir, script)
			}}
		}
		err := b.race("changes "+subcommand, max(b.rounds/10, 1),
			after("100 new files, and no others", b.workspace, 100),
			after("100 among 200,000", large, 100),
			after("1,000, and no others", b.workspace, 1000))
		if err != nil {
			return err
		}
	}
	return b.shell(b.home, "rm -rf project/new "+filepath.Base(large)+"/new")
}
