//go:build linux

package changes

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// shell runs a script on the host, and returns its output.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

// reviewWhile runs script under review, and then calls meanwhile before that run ends. Its set lasts for the test.
func reviewWhile(t *testing.T, dir, script string, meanwhile func()) (id string) {
	t.Helper()
	fromRun, stdout, err := os.Pipe()
	testhost.Must(t, err)
	defer fromRun.Close()
	stdin, toRun, err := os.Pipe()
	testhost.Must(t, err)
	defer toRun.Close()
	cmd := sandbox.Command("sh", "-ec", script+"\necho; read -r line")
	cmd.Dir = dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, os.Stderr
	cmd.Policy.Files.Review = new(true)
	ended := make(chan error, 1)
	go func() {
		err := cmd.Run()
		ended <- errors.Join(err, stdin.Close(), stdout.Close())
	}()
	if _, err := bufio.NewReader(fromRun).ReadString('\n'); err == nil {
		meanwhile()
		fmt.Fprintln(toRun)
	}
	testhost.Must(t, <-ended)
	if id = cmd.Report.Changes; id != "" {
		t.Cleanup(func() { testhost.Must(t, state.RemoveAll(setDir(id))) })
	}
	return id
}

func hold(t *testing.T, dir, script string) (id string) {
	t.Helper()
	return reviewWhile(t, dir, script, func() {})
}

func setDir(id string) string { return filepath.Join(hostfs.Current("/").StateDir().ChangeSets(), id) }

func TestWhatTheHostDoesDuringARunIsAConflict(t *testing.T) {
	const start = "mkdir d old empty; echo 1 >f; echo 22 >g; echo 333 >d/x; echo 4444 >old/y; ln -s f link"
	for _, c := range []struct{ run, host, conflicts string }{
		{"rm -r d", "mv old d/", "d/old d/old/y"},
		{"rm -r d", "mv empty d/", "d/empty"},
		{"rm -r d", "mkdir d/new", "d/new"},
		{"rm -r d; mkdir d", "mv old d/", "d/old d/old/y"},
		{"rm -r d", "mv d d2; mv old d", "d d/y"},
		{"rmdir empty", "chmod 700 empty", "empty"},
		{"echo >new", "mv old new", "new new/y"},
		{"sed -i s/1/a/ f", "rm f", "f"},
		{"sed -i s/1/a/ f", "mv f h", "f"},
		{"echo >>f; rm g", "rm f", "f"},
		{"sed -i s/3/a/ d/x", "mv d e", "d d/x"},
		{"echo >d/new", "rm -r d", "d"},
		{"ln -sfn g link", "rm link", "link"},
		{"mv f h", "rm f", "h"},
		{"mv d e", "rm d/x", "e/x"},
		// These do not meet.
		{"rm d/x; echo >new", "rm -r d", ""},
		{"mv f h; echo >new; chmod 700 d", "rm g; echo >d/other", ""},
	} {
		t.Run(c.run+" and "+c.host, func(t *testing.T) {
			dir := prepare(t, start)
			id := reviewWhile(t, dir, c.run, func() { shell(t, dir, c.host) })
			want := describe(t, dir)
			err := applySet(id)
			if c.conflicts == "" {
				testhost.Must(t, err)
				want = describe(t, prepare(t, start, c.run, c.host))
			} else if got, _ := errors.AsType[conflictError](err); strings.Join(got, " ") != c.conflicts {
				t.Errorf("got %v, want conflicts at %s", err, c.conflicts)
			}
			sameTrees(t, "after the apply", describe(t, dir), want)
		})
	}
}

func TestForceRemovesWhatTheHostHasAddedAndClosed(t *testing.T) {
	dir := prepare(t, "mkdir d")
	id := hold(t, dir, "rmdir d")
	shell(t, dir, "mkdir -p d/\xff/in; touch d/\xff/in/f; chmod -R a-w d/\xff")
	testhost.Must(t, withSet(id, func(s *Set) error {
		_, err := s.Apply(s.Changes(), Options{Host: hostfs.Current("/"), Force: true})
		return err
	}))
	sameTrees(t, "applied", describe(t, dir), describe(t, prepare(t)))
}

func TestADamagedScanHidesNoConflict(t *testing.T) {
	dir := prepare(t, "mkdir d d/in old; echo 1 >f")
	id := reviewWhile(t, dir, "sed -i s/1/2/ f; rm -r d/in", func() {
		shell(t, dir, "sleep 0.02; rm f; mv old d/in/; truncate -s 20 "+setDir("*")+"/layers/*/before")
	})
	if err := applySet(id); err == nil || !strings.Contains(err.Error(), "d/in/old f;") {
		t.Errorf("got %v", err)
	}
}

func TestANameInHomeThatTheHostMakesTooIsAConflict(t *testing.T) {
	dir, home := prepare(t), os.Getenv("HOME")
	id := reviewWhile(t, dir, "echo run >~/both; mkdir -p ~/made/in; touch f", func() {
		shell(t, home, "echo host >both")
	})
	testhost.Must(t, withSet(id, func(s *Set) error {
		if got, want := s.Targets(), []string{home + "/both", home + "/made", dir}; !slices.Equal(got, want) {
			t.Errorf("the targets are %q, want %q", got, want)
		}
		return nil
	}))
	if got, _ := errors.AsType[conflictError](applySet(id)); !slices.Equal(got, []string{home + "/both"}) {
		t.Errorf("the conflicts are %q", got)
	}
}

func TestADamagedSetIsNotPassedOver(t *testing.T) {
	stateDir, dir, other := hostfs.Current("/").StateDir(), prepare(t), prepare(t)
	expectNewest := func(damage, dir, want string) {
		t.Helper()
		if got, err := Newest(stateDir, dir); got != want || err != nil {
			t.Errorf("after %s, the newest is %q (%v), want %q", damage, got, err, want)
		}
	}
	elsewhere := hold(t, other, "touch f")
	hold(t, dir, "touch older")
	id := hold(t, dir, "touch newer")
	shell(t, setDir(id), "cp set.json whole")
	for _, damage := range []string{
		"head -c 50 whole >set.json", "true >set.json", `echo '{"version":1}' >set.json`, "rm set.json",
		`sed 's,/newer,/../newer,' whole >set.json`, `sed 's/"added"/"adder"/' whole >set.json`,
	} {
		shell(t, setDir(id), damage)
		expectNewest(damage, dir, id)
		expectNewest(damage, other, elsewhere)
		if err := applySet(id); err == nil || !strings.Contains(err.Error(), "is damaged") {
			t.Errorf("after %s, got %v", damage, err)
		}
	}
	shell(t, setDir(id), "rm workspace")
	expectNewest("the loss of its workspace", dir, id)
	expectNewest("a later run", dir, hold(t, dir, "touch newest"))
}

func TestContentThatWasCutShortIsNotApplied(t *testing.T) {
	dir := prepare(t, "echo old >f")
	id := hold(t, dir, "echo newer >f")
	shell(t, setDir(id), "truncate -s 0 layers/*/upper/f")
	if err := applySet(id); err == nil || shell(t, dir, "cat f") != "old\n" {
		t.Errorf("got %v, and %v", err, describe(t, dir))
	}
}

func TestAPathOfAnyLengthIsListedAppliedAndDiscarded(t *testing.T) {
	// The path has 9,000 bytes, which is more than two system calls can walk.
	const descend = `n=$(printf %0200d 0); for i in $(seq 45); do mkdir -p $n; cd -P $n; done; `
	const build = descend + "echo text >f; ln f twin; ln -s f link; mkdir closed; touch closed/g; chmod 500 closed"
	dir := prepare(t)
	testhost.Must(t, withSet(hold(t, dir, build), func(s *Set) error {
		var patch strings.Builder
		err := s.Diff(s.Changes(), &patch, false)
		if got := Summarise(s.Changes()); got != "50 added" || !strings.Contains(patch.String(), "\n+text\n") {
			t.Errorf("got %s, and a patch of %d bytes", got, patch.Len())
		}
		err = errors.Join(err, s.Discard(s.Changes(), false))
		if exists(setDir(s.ID())) {
			t.Error("the set is left")
		}
		return err
	}))
	testhost.Must(t, applySet(hold(t, dir, build)))
	testhost.Must(t, applySet(hold(t, dir, descend+"echo more >>f; rm twin")))
	if got := shell(t, dir, descend+"cat link; ls . closed"); got != "text\nmore\n.:\nclosed\nf\nlink\n\nclosed:\ng\n" {
		t.Errorf("got %q", got)
	}
	// A link in the place of a deep directory leads nowhere.
	id := hold(t, dir, descend+"chmod u+w closed; touch closed/new")
	shell(t, dir, descend+"mv closed moved; ln -s moved closed")
	if _, isConflict := errors.AsType[conflictError](applySet(id)); !isConflict {
		t.Error("a link was followed")
	}
	testhost.Must(t, applySet(hold(t, dir, "chmod -R u+w .; rm -r 0*")))
	if left := shell(t, dir, "ls -A"); left != "" {
		t.Errorf("left: %s", left)
	}
}

func TestChangesInADirectoryThatTheHostClosesAreListedAndDiscarded(t *testing.T) {
	dir := prepare(t, "mkdir d; echo old >d/f; touch d/gone")
	id := reviewWhile(t, dir, "echo new >d/f; rm d/gone", func() { shell(t, dir, "chmod 0 d") })
	testhost.Must(t, withSet(id, func(s *Set) error {
		if got := Summarise(s.Changes()); got != "1 changed, 1 deleted, 1 with a new mode" {
			t.Errorf("got %s", got)
		}
		return s.Discard(s.Changes(), false)
	}))
}

func TestASparseFileStaysSparse(t *testing.T) {
	const script = `truncate -s 300M empty; echo end >>old
		for i in $(seq 20); do echo $i | dd of=scattered bs=1M seek=$i status=none; done`
	dir, direct := prepare(t, "truncate -s 30M old"), prepare(t, "truncate -s 30M old", script)
	testhost.Must(t, applySet(hold(t, dir, script)))
	shell(t, dir, "cmp old "+direct+"/old; cmp scattered "+direct+"/scattered; [ $(stat -c %s empty) = 314572800 ]")
	var got, want int
	_, err := fmt.Sscan(shell(t, dir, "du -sk . "+direct+" | cut -f1"), &got, &want)
	testhost.Must(t, err)
	if got > 2*want {
		t.Errorf("the files take %d KiB, and %d KiB when run directly", got, want)
	}
}

func TestAHardLinkThatGoesStaleIsNamed(t *testing.T) {
	dir := prepare(t, "mkdir d; echo 1 >x; ln x d/y; echo 1 >alone; touch p; ln p q")
	testhost.Must(t, withSet(hold(t, dir, "echo 2 >>x; echo 2 >>alone; rm p"), func(s *Set) error {
		notices, err := s.Apply(s.Changes(), Options{Host: hostfs.Current("/")})
		if len(notices) != 1 || !strings.Contains(fmt.Sprint(notices[0]), "as they were: x (from d/y)") {
			t.Errorf("got %v", notices)
		}
		return err
	}))
}
