//go:build linux

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
)

// obey runs each line that it is sent, and answers with its status.
const obey = `echo ready; while read -r line; do (eval "$line") >/dev/null 2>&1; echo $?; done`

func (r *run) can(script string) bool {
	r.t.Helper()
	_, err := fmt.Fprintln(r.stdin, script)
	must(r.t, err)
	return r.line() == "0"
}

func (r *run) end() {
	r.t.Helper()
	r.stdin.Close()
	r.finish(report.Exited, 0)
}

// host runs a script in the workspace, unconfined.
func (p place) host(script string) {
	p.t.Helper()
	if output, err := p.command("sh", "-ec", script).CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v: %s", script, err, output)
	}
}

func TestAGuardIsRenewedWhenTheHostReplacesItsFile(t *testing.T) {
	p := newPlace(t)
	p.host("mkdir -p .git/hooks; touch .git/config .envrc secret ../.netrc")
	r := p.start(obey, "--deny", "secret", "--deny", "../later")
	for _, c := range []struct{ replace, try string }{
		{"echo new >new; mv new .git/config", "test -w .git/config"},
		{"mv .envrc .envrc~; touch .envrc", "test -w .envrc"},
		{"rmdir .git/hooks; mkdir .git/hooks", "test -w .git/hooks"},
		{"mv .git old; mkdir .git; touch .git/config", "test -w .git/config"},
		{"rm secret; mkdir secret", "ls secret"},
		{"touch ../new; mv ../new ../.netrc", "cat ../.netrc"},
		{"mkdir ../.aws; touch ../.aws/credentials", "cat ../.aws/credentials"},
		{"touch ../later", "cat ../later"},
	} {
		p.host(c.replace)
		p.host(c.try)
		eventually(t, "a guard after "+c.replace, func() bool { return !r.can(c.try) })
	}
	if !r.can("cat .git/config && touch free") {
		t.Error("the run does not go on")
	}
	r.end()
}

// Each renewal ends one of the keeper's threads, and no watch may end with it.
func TestAGuardIsRenewedAgainAndAgain(t *testing.T) {
	p := newPlace(t)
	p.host("touch .envrc")
	r := p.start(obey)
	for i := range 50 {
		p.host("touch new; mv new .envrc")
		eventually(t, fmt.Sprint("renewal ", i), func() bool { return !r.can("test -w .envrc") })
	}
	r.end()
}

func TestTheRunEndsIfAGuardCannotBeRenewed(t *testing.T) {
	p := newPlace(t)
	p.host("touch .envrc")
	r := p.start(obey)
	p.host("ln -s elsewhere new; mv new .envrc")
	if got := r.finish(report.Signalled, 137); !strings.Contains(got.Error, ".envrc was replaced") {
		t.Errorf("got %+v", got)
	}
}

func TestAPlaceholderIsSharedAndOutlivesNoRun(t *testing.T) {
	p := newPlace(t)
	isEmpty := func() bool {
		entries, err := os.ReadDir(p.workspace)
		return err == nil && len(entries) == 0
	}
	first, second := p.start(obey, "--deny", "a/one"), p.start(obey, "--deny", "a/one", "--deny", "a/two")
	first.end()
	if second.can("touch a/one/x || rmdir a/one || mv a b") || !second.can("touch a/x && rm a/x") {
		t.Error("the first run's end changed the second's guards")
	}
	must(t, second.Process.Kill())
	if second.Wait() == nil {
		t.Error("cordon succeeded")
	}
	eventually(t, "the keeper cleans up", isEmpty)

	// With the keeper killed too, the next run does.
	crashed := p.start(obey, "--deny", "a/one")
	must(t, unix.Kill(tree(t, crashed.Process.Pid)[1], unix.SIGKILL))
	crashed.finish(report.Signalled, 137)
	if isEmpty() {
		t.Fatal("there was nothing to clean up")
	}
	p.start(obey).end()
	if !isEmpty() {
		t.Error("the placeholder is still there")
	}
}

func TestALongRunHoldsUpNoCache(t *testing.T) {
	p := newPlace(t)
	p.host("mkdir ../.cache; cordon -- touch ../.cache/before")
	long := p.start(obey)
	p.host(`for i in 1 2 3 4 5; do cordon -- sh -c "test -e ~/.cache/before && touch ~/.cache/$i"; done; ` +
		`cordon -- ls ../.cache/1 ../.cache/5`)
	if !long.can("touch ~/.cache/long; test -e ~/.cache/before") {
		t.Error("the long run lost its layer")
	}
	p.host("! cordon cache clear")
	long.end()
	p.host("cordon -- ls ../.cache/long ../.cache/before ../.cache/3")
	if layers, _ := filepath.Glob(p.home + "/.local/state/cordon/workspaces/*/caches/*/[0-9]*"); len(layers) != 1 {
		t.Errorf("the layers were not merged: %v", layers)
	}
}
