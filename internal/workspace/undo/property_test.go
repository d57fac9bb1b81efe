//go:build linux

package undo_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
)

// acts use $a and $b as paths, and $n as a word. Many of them fail, as an agent's do.
var acts = []string{
	`echo $n >$a`, `echo $n >>$a`, `rm -rf $a`, `mkdir -p $a`, `mv $a $b`, `cp -a $a $b`, `ln -sfn $a $b`, `ln $a $b`,
	`chmod 700 $a`, `chmod 555 $a`, `rm -rf $a; mkdir $a; echo $n >$a/in`, `rm -rf $a; echo $n >$a`,
	`head -c 70000 /dev/zero | tr '\0' $n >$a`, `cp -p $a $a.old; tr a-z A-Z <$a.old >$a; touch -r $a.old $a`,
	`rm -rf ./* .git .gitignore`, `rm -rf .git`, `git init -q`, `git add -A`, `git commit -qam $n`,
	`git reset -q --hard`, `git clean -qxdf`, `git stash -qu`, `git stash clear`, `git switch -qc topic/$n`,
	`git switch -q main`, `git commit -q --amend -m $n`, `git tag $n`, `git rm -rqf $a`, `git pack-refs --all`,
	`git status`, `git reflog expire --expire=now --all; git gc -q --prune=now`,
}

var scripts = rapid.Custom(func(t *rapid.T) string {
	path := rapid.SampledFrom([]string{"src", "src/a", "src/new", "b", "c", "d", "d/in", "e.log", "link", "new"})
	var lines []string
	for range rapid.IntRange(1, 6).Draw(t, "acts") {
		lines = append(lines, fmt.Sprintf("a=%s b=%s n=%d; (%s) || true", path.Draw(t, "a"), path.Draw(t, "b"),
			rapid.IntRange(0, 9).Draw(t, "n"), rapid.SampledFrom(acts).Draw(t, "act")))
	}
	return strings.Join(lines, "\n")
})

func TestUndoGivesTheTreeFromBefore(t *testing.T) {
	testhost.NeedPrograms(t, "git")
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		p := newProject(t, repository)
		var befores []snapshot
		var oldest string
		for _, script := range rapid.SliceOfN(scripts, 1, 3).Draw(t, "runs") {
			before := p.snapshot()
			run := p.run(script).Run
			if run == nil {
				p.expect(before)
				continue
			}
			if befores = append(befores, before); len(befores) == 1 {
				oldest = run.ID
			}
		}
		if len(befores) == 0 {
			return
		}
		after := p.snapshot()
		var first string
		if rapid.Bool().Draw(t, "all at once") {
			first = p.mustUndo(undo.Request{To: oldest}).ID
			p.expect(befores[0])
		} else {
			for _, before := range slices.Backward(befores) {
				if id := p.mustUndo(undo.Request{}).ID; first == "" {
					first = id
				}
				p.expect(before)
			}
		}
		if _, err := p.undo(undo.Request{}); !errors.Is(err, undo.ErrNothing) {
			t.Fatalf("one more undo: %v", err)
		}
		p.mustUndo(undo.Request{To: first})
		p.expect(after)
	})
}

func TestAKilledUndoIsCompletedByTheNext(t *testing.T) {
	t.Parallel()
	const (
		files = `mkdir -p gone/deep shut; echo 1 >gone/deep/a; echo 2 >edited; echo 3 >was-file; mkdir was-dir
			echo 4 >was-dir/a; ln -s edited link; echo 5 >shut/a; echo older >earlier`
		damage = `rm -r gone was-file was-dir link; echo x >edited; mkdir was-file new; echo y >was-dir; echo z >new/a
			echo w >shut/a; chmod 500 shut new`
	)
	for step := 0; ; step++ {
		p := newProject(t, files)
		p.run("echo newer >earlier")
		before := p.snapshot()
		p.run(damage)
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), fmt.Sprint(killVariable, "=", step, " ", p.top))
		output, err := cmd.CombinedOutput()
		if err == nil {
			p.expect(before)
			if step < 20 {
				t.Fatalf("an undo has only %d steps", step)
			}
			return
		}
		if cmd.ProcessState.Exited() {
			t.Fatalf("at step %d: %v: %s", step, err, output)
		}
		p.sh("echo mine >made-since")
		before["made-since"] = p.snapshot()["made-since"]
		// One that was killed after its last write is complete, and says so in the log.
		if newest := p.runs()[0]; newest.Status == nil || len(newest.Undoes) == 0 {
			p.mustUndo(undo.Request{})
		}
		t.Logf("killed at step %d", step)
		p.expect(before)
	}
}
