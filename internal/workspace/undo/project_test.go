//go:build linux

package undo_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/report"
)

// killVariable has this binary undo the newest run of a project, and die at a step: "STEP TOP".
const killVariable = "CORDON_TEST_KILL_AT"

func TestMain(m *testing.M) {
	var left int
	var top string
	if _, err := fmt.Sscan(os.Getenv(killVariable), &left, &top); err == nil {
		apply.Checkpoint = func() {
			left--
			if left < 0 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}
		if _, err := projectAt(nil, top).undo(undo.Request{}); err != nil {
			log.Fatal(err)
		}
		return
	}
	// The same cases at each run, unless the command line asks for others.
	err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30"),
		flag.Set("rapid.nofailfile", "true"), flag.Set("rapid.shrinktime", "3s"))
	if err != nil {
		log.Fatal(err)
	}
	testhost.InWorkspace(m)
}

// Modes bind only an ordinary user.
func TestUnprivileged(t *testing.T) { testhost.RunUnprivileged(t) }

// A tester is a testing.T or a rapid.T.
type tester interface {
	testhost.T
	Cleanup(func())
}

// A project is a workspace with a store of its own, side by side in top.
type project struct {
	t        tester
	top, dir string
	store    undo.Store
	scope    undo.Scope
}

func projectAt(t tester, top string) *project {
	dir := filepath.Join(top, "project")
	return &project{t: t, top: top, dir: dir, store: undo.Store(filepath.Join(top, "store")), scope: undo.Scope{
		Workspace: rawtext.String(dir), Roots: []rawtext.String{rawtext.String(dir)},
		MaxAge: defaults.UndoMaxAge, MaxSize: defaults.UndoMaxSize,
	}}
}

// newProject runs a script that makes the user's files.
func newProject(t tester, script string) *project {
	t.Helper()
	top, err := os.MkdirTemp("", "undo")
	testhost.Must(t, err)
	t.Cleanup(func() {
		testhost.Must(t, errors.Join(exec.Command("chmod", "-R", "u+rwx", top).Run(), os.RemoveAll(top)))
	})
	top, err = filepath.EvalSymlinks(top)
	testhost.Must(t, err)
	p := projectAt(t, top)
	testhost.Must(t, os.Mkdir(p.dir, 0o755))
	p.sh(script)
	return p
}

// repository has history, a stash, and work of each kind that git lacks.
const repository = `git init -q -b main --template=; mkdir src; echo one >src/a; echo two >b; echo '*.log' >.gitignore
	git add .; git commit -qm first; echo stashed >b; git stash -q
	echo edited >src/a; echo staged >c; git add c; echo untracked >d; echo ignored >e.log; ln -s b link; chmod 755 d`

// sh runs a script as the user, and returns its output.
func (p *project) sh(script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.top, "GIT_CEILING_DIRECTORIES=" + p.top, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

func (p *project) begin(command string) (*undo.Point, []report.Notice) {
	p.t.Helper()
	point, notices, err := p.store.Begin(context.Background(), p.scope, undo.Options{Command: []string{command}})
	testhost.Must(p.t, err)
	return point, notices
}

func (p *project) end(point *undo.Point) undo.Outcome {
	p.t.Helper()
	outcome, err := point.End(context.Background(), undo.Ending{Status: new(0)})
	testhost.Must(p.t, err)
	return outcome
}

// run is sh under a restore point.
func (p *project) run(script string) undo.Outcome {
	p.t.Helper()
	point, _ := p.begin(script)
	p.sh(script)
	return p.end(point)
}

func (p *project) undo(request undo.Request) (undo.Result, error) {
	return p.store.Log(p.dir).Undo(context.Background(), request)
}

func (p *project) mustUndo(request undo.Request) undo.Result {
	p.t.Helper()
	result, err := p.undo(request)
	if err != nil {
		p.t.Fatalf("undo: %v; the conflicts: %q", err, result.Conflicts)
	}
	return result
}

func (p *project) runs() []*undo.Run {
	p.t.Helper()
	runs, err := p.store.Log(p.dir).Runs(context.Background())
	testhost.Must(p.t, err)
	return runs
}

// A snapshot describes each file by its relative path. It shares no code with the scans.
type snapshot map[string]string

func (p *project) snapshot() snapshot {
	p.t.Helper()
	files := snapshot{}
	testhost.Must(p.t, filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, p.dir+"/")
		var content []byte
		switch {
		case name == ".git/index":
			// Git refreshes the times in there whenever it likes.
			content = []byte(p.sh("git ls-files --stage 2>&1 || cksum .git/index"))
		case info.Mode().IsRegular():
			content, err = os.ReadFile(path)
		case info.Mode().Type() == fs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			content = []byte(target)
		}
		files[name] = fmt.Sprintf("%v %q", info.Mode(), content)
		return err
	}))
	return files
}

// expect fails unless the files are as they were. Git may have gained objects.
func (p *project) expect(want snapshot) {
	p.t.Helper()
	got := p.snapshot()
	maps.DeleteFunc(got, func(name, _ string) bool {
		return want[name] == "" && want[".git"] != "" && strings.HasPrefix(name, ".git/objects/")
	})
	var differences []string
	names := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if got[name] != want[name] {
			differences = append(differences, fmt.Sprintf("%s is %.80s, and was %.80s", name, got[name], want[name]))
		}
	}
	if len(differences) > 0 {
		p.t.Fatalf("%s", strings.Join(differences, "\n"))
	}
}
