package layer

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

var plainFile = Creation{Mode: 0o644, UID: -1, GID: -1}

// A rig is a Layer, and one file of the user's.
type rig struct {
	*Layer
	t     *testing.T
	state state.Dir
	path  string
}

func newRig(t *testing.T, text string) rig {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	testhost.Must(t, err)
	r := rig{t: t, state: state.Dir(filepath.Join(top, "state")), path: filepath.Join(top, "config")}
	r.Layer = New(r.state, "run")
	t.Cleanup(func() { testhost.Must(t, r.Close()) })
	testhost.Must(t, os.WriteFile(r.path, []byte(text), 0o644))
	return r
}

func (r rig) write(flags int, text string) *os.File {
	r.t.Helper()
	file, err := r.Open(r.path, unix.O_WRONLY|flags, plainFile)
	testhost.Must(r.t, err)
	_, err = file.WriteString(text)
	testhost.Must(r.t, err)
	return file
}

func (r rig) read(path string) string {
	r.t.Helper()
	data, err := os.ReadFile(path)
	testhost.Must(r.t, err)
	return string(data)
}

// take returns each change as its content before and after.
func (r rig) take(l *Layer, goesOn bool) string {
	r.t.Helper()
	var texts []string
	testhost.Must(r.t, l.Take(goesOn, func(writes Writes) []string {
		for _, c := range writes.Changes {
			texts = append(texts, r.read(c.BeforeFile)+">"+r.read(c.AfterFile))
		}
		return nil
	}))
	return strings.Join(texts, " ")
}

// lockIndex puts the file in a checkout in which git is at work.
func (r rig) lockIndex() (lock string) {
	r.t.Helper()
	top := filepath.Dir(r.path)
	if output, err := exec.Command("git", "init", "-q", top).CombinedOutput(); err != nil {
		r.t.Fatalf("git init: %v: %s", err, output)
	}
	lock = filepath.Join(top, ".git", "index.lock")
	testhost.Must(r.t, os.WriteFile(lock, nil, 0o644))
	return lock
}

func (r rig) awaitClose() {
	isNoted := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return !r.entries[r.path].Left.IsZero()
	}
	for deadline := time.Now().Add(20 * time.Second); !isNoted() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func TestADraftLeavesTheHostsFileAlone(t *testing.T) {
	r := newRig(t, "a")
	r.write(unix.O_APPEND, "b").Close()
	open := r.write(unix.O_APPEND, "c")
	if got := r.take(r.Layer, true); got != "" {
		t.Errorf("a file that is still open was taken: %s", got)
	}
	open.Close()
	if got := r.take(r.Layer, true); got != "a>abc" || r.read(r.path) != "a" || !r.IsEmpty() {
		t.Errorf("got %s, and the host has %s", got, r.read(r.path))
	}
}

func TestWhatTheUserSavesBeforeOrAfterTheCommandIsTheirs(t *testing.T) {
	r := newRig(t, "first")
	r.lockIndex()
	remake := func(text string) {
		testhost.Must(t, r.Remove(r.path, false))
		r.write(unix.O_CREAT|unix.O_EXCL, text).Close()
		r.awaitClose()
	}
	remake("run's")
	testhost.Must(t, os.WriteFile(r.path, []byte("saved"), 0o644))
	if got := r.take(r.Layer, false); got != "" {
		t.Errorf("the user's save was taken: %s", got)
	}
	remake("run's")
	testhost.Must(t, os.WriteFile(r.path, []byte("again"), 0o644))
	remake("last")
	if got := r.take(r.Layer, false); got != "again>last" {
		t.Errorf("got %s", got)
	}
}

func TestAFileThatIsRemovedAndMadeAgainGetsADraft(t *testing.T) {
	r := newRig(t, "mine")
	testhost.Must(t, r.Remove(r.path, false))
	r.write(unix.O_CREAT|unix.O_EXCL, "new").Close()
	if host, got := r.read(r.path), r.take(r.Layer, false); host != "mine" || got != "mine>new" {
		t.Errorf("the host has %s, and got %s", host, got)
	}
}

func TestASaveOverAFileThatTheCommandHasOpenIsTheUsers(t *testing.T) {
	r := newRig(t, "first")
	r.lockIndex()
	testhost.Must(t, r.Remove(r.path, false))
	defer r.write(unix.O_CREAT|unix.O_EXCL, "run's").Close()
	if got := r.take(r.Layer, true); got != "first>run's" {
		t.Errorf("an open file on the host gives %q", got)
	}
	testhost.Must(t, errors.Join(os.WriteFile(r.path+".new", []byte("saved"), 0o644), os.Rename(r.path+".new", r.path)))
	if got := r.take(r.Layer, false); got != "" {
		t.Errorf("the user's save was taken: %s", got)
	}
}

func TestGitSeesADraftWholeOrNotAtAll(t *testing.T) {
	r := newRig(t, "a")
	lock := r.lockIndex()
	r.write(unix.O_APPEND, "b").Close()
	testhost.Must(t, r.ShowToGit(lock))
	if host, got := r.read(r.path), r.take(r.Layer, false); host != "ab" || got != "a>ab" {
		t.Errorf("the host has %s, and got %s", host, got)
	}
	r.write(unix.O_APPEND, "c").Close()
	testhost.Must(t, os.WriteFile(r.path, []byte("saved"), 0o644))
	testhost.Must(t, r.ShowToGit(lock))
	draft, got := r.Draft(r.path), r.take(r.Layer, false)
	if draft != "" || got != "ab>abc" || r.read(r.path) != "saved" {
		t.Errorf("the command sees %q, the host has %s, and got %s", draft, r.read(r.path), got)
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	r := newRig(t, "")
	testhost.Must(t, os.Truncate(r.path, 1<<40))
	if _, err := r.Open(r.path, unix.O_WRONLY, plainFile); !errors.Is(err, unix.EFBIG) {
		t.Errorf("got %v", err)
	}
}

func TestAKilledRunsLayerOpensOnce(t *testing.T) {
	r := newRig(t, "a")
	r.write(unix.O_TRUNC, "b").Close()
	if _, err := Abandoned(r.state, "run"); !errors.Is(err, state.ErrBusy) {
		t.Errorf("a live run's layer gives %v", err)
	}
	r.lock.Close()
	abandoned, err := Abandoned(r.state, "run")
	testhost.Must(t, err)
	if got := r.take(abandoned, false); got != "a>b" {
		t.Errorf("got %s", got)
	}
	testhost.Must(t, abandoned.Close())
	if again, err := Abandoned(r.state, "run"); again != nil || err != nil {
		t.Errorf("got %v, %v", again, err)
	}
}

func TestAConfigKeepsItsInodeAndWhatIsWithheldCanBeTakenBack(t *testing.T) {
	const start, pager = "[user]\n\tname = A long name\n", "[core]\n\tpager = x\n"
	r := newRig(t, start)
	before, err := os.Stat(r.path)
	testhost.Must(t, err)
	edit := func(shown, written string) {
		testhost.Must(t, r.EditConfig(r.path, shown, written, gitconfig.Repository{}, plainFile))
	}
	const short = "[user]\n\tname = B\n"
	edit(start, short+pager)
	after, err := os.Stat(r.path)
	testhost.Must(t, err)
	_, wanted, _ := r.Config(r.path)
	if r.read(r.path) != short || wanted != short+pager || !os.SameFile(before, after) {
		t.Errorf("the host has %q, and the command %q", r.read(r.path), wanted)
	}
	if edit(short+pager, short); !r.IsEmpty() {
		t.Error("something is still withheld")
	}
}
