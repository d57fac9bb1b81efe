//go:build linux

package undo_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
)

func (p *project) expectOutput(script, want string) {
	p.t.Helper()
	if got := p.sh(script); got != want {
		p.t.Fatalf("%s printed %q, want %q", script, got, want)
	}
}

func TestTheUsersLaterWorkIsAConflict(t *testing.T) {
	for name, c := range map[string]struct{ run, user, conflict string }{
		"an edit":                {"echo run >a", "echo mine >a", "a"},
		"a file made again":      {"rm a", "echo mine >a", "a"},
		"a file in a new folder": {"mkdir new; touch new/theirs", "echo mine >new/mine", "new/mine"},
		"a deleted folder":       {"echo run >dir/b", "rm -r dir", "dir"},
		"a link for a folder":    {"echo run >dir/b", "mv dir other; ln -s other dir", "dir"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "echo a >a; mkdir dir; echo b >dir/b; echo c >c")
			p.run(c.run + "; rm c")
			p.sh(c.user)
			edited := p.snapshot()
			result, err := p.undo(undo.Request{})
			isNamed := slices.Contains(result.Conflicts, filepath.Join(p.dir, c.conflict))
			if !errors.Is(err, undo.ErrConflict) || !isNamed {
				t.Fatalf("%v; the conflicts: %q", err, result.Conflicts)
			}
			p.expect(edited)

			forced := p.mustUndo(undo.Request{Force: true})
			p.expectOutput("cat a dir/b c", "a\nb\nc\n")
			p.mustUndo(undo.Request{To: forced.ID})
			p.expect(edited)
		})
	}
}

func TestUndoTouchesOnlyWhatTheRunChanged(t *testing.T) {
	p := newProject(t, "echo a >a; echo b >b; mkdir dir; echo c >dir/c; echo d >dir/d")
	p.run("echo run >a; rm -r dir")
	p.sh("echo mine >b; echo mine >new")

	if planned := p.mustUndo(undo.Request{DryRun: true}); len(planned.Changes) != 4 || planned.ID != "" {
		t.Errorf("a dry run gave %+v", planned)
	}
	p.expectOutput("cat *", "run\nmine\nmine\n")
	p.mustUndo(undo.Request{Paths: []string{filepath.Join(p.dir, "dir/c")}})
	p.expectOutput("cat a dir/*", "run\nc\n")
	p.mustUndo(undo.Request{})
	p.expectOutput("cat a b new dir/*", "a\nmine\nmine\nc\nd\n")
}

func TestUndoFollowsNoLinkOfTheRuns(t *testing.T) {
	p := newProject(t, "mkdir dir ../outside; echo a >dir/a; echo b >b; echo precious | tee ../outside/a >../outside/b")
	before := p.snapshot()
	p.run("rm -r dir b; ln -s ../outside dir; ln -s ../outside/b b")
	p.mustUndo(undo.Request{})
	p.expect(before)
	p.expectOutput("cat ../outside/*", "precious\nprecious\n")
}

func TestUndoOpensWhatTheRunClosed(t *testing.T) {
	p := newProject(t, "mkdir -p dir/deep; echo a >dir/deep/a; echo b >b")
	before := p.snapshot()
	p.run("echo run | tee b dir/deep/a dir/new; chmod 0 b dir/deep dir")
	p.mustUndo(undo.Request{})
	got := p.snapshot()
	// An ordinary user's scan cannot see what was made in there, so that stays.
	if os.Geteuid() != 0 {
		before["dir/new"] = got["dir/new"]
	}
	p.expect(before)
}

func TestAnyNameComesBack(t *testing.T) {
	p := newProject(t, `echo a >"$(printf 'new\nline')"; echo b >./-rf; echo c >' '; mkfifo pipe`)
	if err := os.WriteFile(filepath.Join(p.dir, "latin\xe9"), nil, 0o644); err != nil {
		t.Log("this file system takes only UTF-8:", err)
	}
	before := p.snapshot()
	p.run("rm -- *")
	p.mustUndo(undo.Request{})
	p.expect(before)
}

func TestAnotherWorktreeKeepsItsWork(t *testing.T) {
	testhost.NeedPrograms(t, "git")
	p := newProject(t, `git init -q -b main ../main; cd ../main; git commit -q --allow-empty -m first
		git worktree add -q -b topic ../project`)
	p.scope.Roots = append(p.scope.Roots, rawtext.String(filepath.Join(p.top, "main/.git")))
	point, _ := p.begin("agent")
	p.sh("echo run >a; git add a; git commit -qm run")
	p.sh("cd ../main; echo mine >b; git add b; git commit -qm mine; echo staged >c; git add c")
	p.end(point)
	p.mustUndo(undo.Request{})
	p.expectOutput("ls; git log --format=%s", "first\n")
	p.expectOutput("cd ../main; git log --format=%s; git status --short; git fsck --no-dangling", "mine\nfirst\nA  c\n")

	p.run("rm -rf ../main/.git/*")
	p.mustUndo(undo.Request{})
	p.expectOutput("cd ../main; git log --format=%s; git status --short; git fsck --no-dangling", "mine\nfirst\nA  c\n")
}

func TestRunsThatOverlappedAreNamed(t *testing.T) {
	p := newProject(t, "")
	p.run("touch earlier")
	long, _ := p.begin("long")
	short := p.run("touch a").Run
	p.sh("touch b")
	p.end(long)
	result := p.mustUndo(undo.Request{DryRun: true})
	if len(result.Runs) != 1 || len(result.Overlapping) != 1 ||
		result.Runs[0].ID != short.ID && result.Overlapping[0].ID != short.ID {
		t.Errorf("%+v", result)
	}
}

func TestOnlyALossThatGitCannotMendIsTold(t *testing.T) {
	testhost.NeedPrograms(t, "git")
	for script, want := range map[string]string{
		"rm b":                  "",
		"rm c":                  "",
		"echo more >>d":         "",
		"mv d moved":            "",
		"git stash -qu":         "",
		"git commit -qam all":   "",
		"git gc -q --prune=now": "",
		"rm d":                  "d",
		"rm e.log":              "e.log",
		"git reset -q --hard":   "src/a",
		"git checkout -q src":   "src/a",
		"git clean -qxdf":       "d",
		"rm -rf .git":           ".git/objects",

		"git stash clear; git gc -q --prune=now": ".git/objects",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, repository)
			if got := strings.TrimPrefix(p.run(script).Lost, p.dir+"/"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestABuildMayRemoveItsOwnOutput(t *testing.T) {
	testhost.NeedPrograms(t, "git")
	p := newProject(t, repository)
	p.run("echo output >build.log")
	if lost := p.run("rm build.log").Lost; lost != "" {
		t.Errorf("%s counts as work", lost)
	}
}

func TestARunThatOnlyReadsIsNotLogged(t *testing.T) {
	testhost.NeedPrograms(t, "git")
	p := newProject(t, repository)
	if run := p.run("touch b; git status; mkdir __pycache__; touch __pycache__/a.pyc").Run; run != nil {
		t.Errorf("%+v", run)
	}
}

func TestAnotherWorktreeKeepsItsReferences(t *testing.T) {
	testhost.NeedPrograms(t, "git")
	const linked = `git init -q -b main ../main; cd ../main; git commit -q --allow-empty -m first
		git worktree add -q -b topic ../project`
	for name, c := range map[string]struct{ layout, meanwhile, check, want string }{
		"packed by the run": {
			linked, "git -C ../main commit -q --allow-empty -m mine; git gc -q",
			"git -C ../main log --format=%s", "mine\nfirst\n",
		},
		"a stash and a branch": {
			linked, "git switch -qc run; cd ../main; touch a; git stash -qu; git branch keep",
			"git stash list --format=%gd; git branch --format='%(refname:short)'", "stash@{0}\nkeep\nmain\ntopic\n",
		},
		"inside the workspace": {
			"git init -q; git commit -q --allow-empty -m first; git worktree add -q nested",
			"git -C nested commit -q --allow-empty -m mine", "git -C nested log --format=%s", "mine\nfirst\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.layout)
			p.scope.Roots = append(p.scope.Roots, rawtext.String(filepath.Join(p.top, "main/.git")))
			p.run("touch made; " + c.meanwhile)
			p.mustUndo(undo.Request{})
			p.expectOutput("test ! -e made; "+c.check, c.want)
		})
	}
}

func TestWhatWasNotKeptIsNeverDeleted(t *testing.T) {
	for name, c := range map[string]struct{ run, user, want string }{
		"a renamed file":     {"mv web/db db.old", "", "web/db\nweb/node_modules/a\nweb/small\n"},
		"a renamed parent":   {"mv web front", "", "web/db\nweb/node_modules/a\nweb/small\n"},
		"moved over another": {"mv web/db web/small", "", "web/db\nweb/node_modules/a\nweb/small\n"},
		"copied and deleted": {"cp web/db copy; rm web/db", "", "copy\nweb/node_modules/a\nweb/small\n"},
		"a deleted folder":   {"rm -r web/node_modules", "", "web/db\nweb/small\n"},
		"the run's own":      {"cp -r web copy", "", "web/db\nweb/node_modules/a\nweb/small\n"},
		"the user's later on": {
			"mkdir new", "mkdir new/env; touch new/env/pyvenv.cfg",
			"new/env/pyvenv.cfg\nweb/db\nweb/node_modules/a\nweb/small\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "mkdir -p web/node_modules; cd web; touch node_modules/a; head -c 300000 /dev/zero >db")
			p.scope.MaxSize = 1 << 20
			p.run("echo small >web/small")
			p.run(c.run)
			p.sh(c.user)
			p.mustUndo(undo.Request{})
			p.expectOutput("find * -type f | sort; cat web/small", c.want+"small\n")
		})
	}
}

func TestTheLogOfAFolderStopsAtItsRepository(t *testing.T) {
	p := newProject(t, "mkdir -p inner/.git plain")
	p.run("touch a")
	quiet := projectAt(t, p.top)
	quiet.scope.Workspace = rawtext.String(filepath.Join(p.dir, "plain"))
	quiet.run("true")
	for dir, want := range map[string]string{"inner": "", "plain": p.dir} {
		if _, got := p.store.LogAround(filepath.Join(p.dir, dir)); got != want {
			t.Errorf("%s has the log of %q", dir, got)
		}
	}
}

func TestAWorktreeInABareRepositoryIsWork(t *testing.T) {
	p := newProject(t, "mkdir -p app.git/main; echo work >app.git/main/notes")
	if outcome := p.run("rm app.git/main/notes"); outcome.Lost == "" || outcome.Run.Deleted != 1 {
		t.Errorf("%+v", outcome)
	}
}
