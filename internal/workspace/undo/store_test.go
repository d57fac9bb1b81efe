//go:build linux

package undo_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/report"
)

func (p *project) objects() []string {
	found, _ := filepath.Glob(filepath.Join(string(p.store), "objects/*/*")) // The pattern is well-formed.
	return found
}

func TestContentIsStoredOnceAndPrivately(t *testing.T) {
	p := newProject(t, "echo same | tee a >b; head -c 100000 /dev/zero | tee c >d")
	p.run("cp a e; cp c f")
	p.run("rm *")
	if objects := p.objects(); len(objects) != 2 {
		t.Errorf("the store has %q", objects)
	}
	p.expectOutput("find ../store -perm -004 -o -perm -040 -o -type f -links +1", "")
}

func TestWhatAToolCanMakeAgainIsLeftOut(t *testing.T) {
	p := newProject(t, `mkdir node_modules target env src; touch target/CACHEDIR.TAG env/pyvenv.cfg
		for dir in *; do echo $dir >$dir/file; done`)
	p.sh("cp -r src old")
	p.run("mv old renamed; touch src/CACHEDIR.TAG renamed/CACHEDIR.TAG")
	p.run("rm -r *")
	p.mustUndo(undo.Request{})
	p.expectOutput("ls */file", "renamed/file\nsrc/file\n")
}

func TestWhatIsTooLargeIsNamedOnce(t *testing.T) {
	p := newProject(t, "head -c 300000 /dev/zero >large; echo small >small")
	p.scope.MaxSize = 1 << 20
	point, notices := p.begin("first")
	if len(notices) != 1 || notices[0].Code != report.CodeNotKept || !strings.Contains(notices[0].Text, "/large") {
		t.Errorf("the notices are %+v", notices)
	}
	p.end(point)
	if point, notices = p.begin("second"); len(notices) > 0 {
		t.Errorf("then they are %+v", notices)
	}
	p.sh("rm large small")
	p.end(point)
	if result := p.mustUndo(undo.Request{}); len(result.NotKept) != 1 {
		t.Errorf("undo names %q", result.NotKept)
	}
	p.expectOutput("ls", "small\n")
}

func TestOldRunsExpireBySize(t *testing.T) {
	p := newProject(t, "")
	p.scope.MaxSize = 1 << 20
	for range 20 {
		p.run("head -c 200000 /dev/urandom >file")
	}
	if runs, objects := len(p.runs()), len(p.objects()); runs != 4 || objects > 7 {
		t.Errorf("%d runs and %d objects are left", runs, objects)
	}
	for range p.runs() {
		p.mustUndo(undo.Request{DryRun: true})
	}
	p.mustUndo(undo.Request{To: p.runs()[3].ID})
}

func TestOldRunsExpireByAge(t *testing.T) {
	p := newProject(t, "")
	p.run("touch a")
	p.scope.MaxAge = time.Nanosecond
	newest := p.run("touch b").Run
	if runs := p.runs(); len(runs) != 1 || runs[0].ID != newest.ID {
		t.Errorf("%d runs are left", len(runs))
	}
}

func TestDamageIsAnErrorAndWritesNothing(t *testing.T) {
	for name, c := range map[string]struct{ script, words string }{
		"content":     {`echo xx >$(grep -rlx bb ../store/objects)`, "damaged"},
		"no content":  {`rm $(grep -rlx bb ../store/objects)`, "cannot be had"},
		"a cut run":   {`sed '$d' $run >../cut; mv ../cut $run`, "damaged"},
		"a newer run": {`echo '{"version":2}' >$run`, "newer cordon"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "echo aa >a; echo bb >b")
			p.run("touch older")
			p.run("rm a b")
			p.sh("run=$(grep -l 'rm a b' ../store/runs/*/*.jsonl); " + c.script)
			if _, err := p.undo(undo.Request{}); err == nil || !strings.Contains(err.Error(), c.words) {
				t.Errorf("got %v, want %q", err, c.words)
			}
			p.expectOutput("ls -A", "older\n")
		})
	}
}

func TestADamagedScanIsMadeAgain(t *testing.T) {
	p := newProject(t, "echo a >a")
	p.run("true")
	scans, err := filepath.Glob(filepath.Join(string(p.store), "trees/*"))
	testhost.Must(t, errors.Join(err, os.Truncate(scans[0], 70)))
	p.run("rm a")
	p.mustUndo(undo.Request{})
	p.expectOutput("cat a", "a\n")
}
