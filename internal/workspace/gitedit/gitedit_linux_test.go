package gitedit

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/specs"
)

// newRepository returns a git directory that tracks a, b, c and own. The user has flagged own.
func newRepository(t *testing.T) *os.File {
	t.Helper()
	testhost.NeedPrograms(t, "git")
	top, err := filepath.EvalSymlinks(t.TempDir())
	testhost.Must(t, err)
	cmd := exec.Command("sh", "-ec", "git init -q; touch a b c own; git add .; git update-index --skip-worktree own")
	cmd.Dir = top
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top}
	testhost.Must(t, cmd.Run())
	gitDir, err := openHostDir(top + "/.git")
	testhost.Must(t, err)
	t.Cleanup(func() { gitDir.Close() })
	return gitDir
}

func denying(gitDir *os.File, names ...string) specs.Checkout {
	index := gitDir.Name() + "/index"
	return specs.Checkout{Denied: names, Index: specs.GitFile{Path: index, Writable: true, Stored: index}}
}

func flagged(t *testing.T, gitDir *os.File) (names []string) {
	t.Helper()
	index, _, err := readIndex(gitDir, false)
	testhost.Must(t, err)
	for _, e := range index.Entries {
		if e.Skipped {
			names = append(names, e.Name)
		}
	}
	return names
}

// However runs start, end and crash, each end leaves the user's flags and those of the runs that go on.
func TestFlagsFollowTheRuns(t *testing.T) {
	gitDir := newRepository(t)
	registry := t.TempDir()
	random := rand.New(rand.NewPCG(1, 1))
	var runs [3]struct {
		edits  Edits
		denied []string
	}
	for step := range 300 {
		run := &runs[random.IntN(len(runs))]
		run.edits.Registry = registry
		switch random.IntN(4) {
		case 0:
			for _, lock := range run.edits.held {
				lock.Close()
			}
			run.edits = Edits{}
			run.denied = nil
		case 1:
			testhost.Must(t, run.edits.Release())
			run.edits = Edits{}
			run.denied = nil
			want := slices.Concat([]string{"own"}, runs[0].denied, runs[1].denied, runs[2].denied)
			slices.Sort(want)
			if got := flagged(t, gitDir); !slices.Equal(got, slices.Compact(want)) {
				t.Fatalf("step %d: flagged %v, want %v", step, got, want)
			}
		default:
			name := []string{"a", "b", "c", "own"}[random.IntN(4)]
			_, err := run.edits.Skip(gitDir, denying(gitDir, name))
			testhost.Must(t, err)
			run.denied = append(run.denied, name)
		}
	}
}

func TestTheIndexKeepsItsTimeAndMode(t *testing.T) {
	gitDir := newRepository(t)
	index, then := gitDir.Name()+"/index", time.Unix(1e9, 5)
	testhost.Must(t, os.Chtimes(index, then, then))
	testhost.Must(t, os.Chmod(index, 0o660))
	edits := Edits{Registry: t.TempDir()}
	_, err := edits.Skip(gitDir, denying(gitDir, "a"))
	testhost.Must(t, err)
	info, err := os.Stat(index)
	testhost.Must(t, err)
	if got := flagged(t, gitDir); len(got) != 2 || !info.ModTime().Equal(then) || info.Mode() != 0o660 {
		t.Errorf("flagged %v, at %v, with mode %v", got, info.ModTime(), info.Mode())
	}
}

func TestALinkInPlaceOfTheIndexIsNotFollowed(t *testing.T) {
	gitDir, other := newRepository(t), newRepository(t)
	testhost.Must(t, os.Remove(gitDir.Name()+"/index"))
	testhost.Must(t, os.Symlink(other.Name()+"/index", gitDir.Name()+"/index"))
	edits := Edits{Registry: t.TempDir()}
	if tracked, err := edits.Skip(gitDir, denying(gitDir, "a")); err == nil || tracked != nil {
		t.Errorf("got %v, %v", tracked, err)
	}
}

func TestANewerRecordStaysAndACutOneGoes(t *testing.T) {
	registry := t.TempDir()
	testhost.Must(t, os.WriteFile(registry+"/newer.json", []byte(`{"version":2,"git_dir":"/missing"}`), 0o600))
	testhost.Must(t, os.WriteFile(registry+"/cut.json", []byte(`{"version":1,"git_d`), 0o600))
	testhost.Must(t, (&Edits{Registry: registry}).Release())
	if left, _ := os.ReadDir(registry); len(left) != 1 || left[0].Name() != "newer.json" {
		t.Errorf("left: %v", left)
	}
}
