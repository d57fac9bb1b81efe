//go:build unix

package hardlink

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A world is a directory in which only ws is writable.
type world struct {
	*testing.T
	top  string
	plan *plan.Plan
}

func newWorld(t *testing.T) world {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	testhost.Must(t, err)
	workspace := filepath.Join(top, "ws")
	p := &plan.Plan{
		Workspace: workspace,
		State:     state.Dir(filepath.Join(top, "state")),
		Rules:     plan.Rules{{Path: "/", Access: plan.Read}, {Path: workspace, Access: plan.Write, IsDir: true}},
		Watch:     plan.Watch{Roots: []string{workspace}},
	}
	testhost.Must(t, os.MkdirAll(p.State.Store(workspace).Plain(), 0o700))
	return world{T: t, top: top, plan: p}
}

func (w world) path(name string) string { return filepath.Join(w.top, name) }

// create makes one file with all these names.
func (w world) create(name string, others ...string) {
	testhost.Must(w, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
	testhost.Must(w, os.WriteFile(w.path(name), []byte("original\n"), 0o644))
	for _, other := range others {
		testhost.Must(w, os.MkdirAll(filepath.Dir(w.path(other)), 0o755))
		testhost.Must(w, os.Link(w.path(name), w.path(other)))
	}
}

func (w world) file(name string) File {
	info, err := lstat(w.path(name))
	testhost.Must(w, err)
	return info.file(w.path(name))
}

func (w world) wantLinks(want map[string]uint64) {
	w.Helper()
	for name, links := range want {
		if got := w.file(name).Links; got != links {
			w.Errorf("%s has %d links, want %d", name, got, links)
		}
	}
}

// start does what the start of a sandbox does.
func (w world) start() {
	var packages Packages
	_, err := packages.Separate(w.Context(), w.plan)
	testhost.Must(w, err)
	packages.Remember()
}

func TestSeparateFindsTheNamesThatItWasNotGiven(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.create("store/object", "ws/.git/object", "ws/second")
	w.create("ws/lib", "ws/node_modules/lib")
	w.create("store/other", "elsewhere/other")
	w.create("ws/.git/" + fmt.Sprint(copyPrefix, w.file("store/object").Inode))
	files := []File{w.file("ws/.git/object"), w.file("ws/.git/object"), w.file("ws/lib"), w.file("elsewhere/other")}
	copied, err := Separate(t.Context(), w.plan, files)
	testhost.Must(t, err)
	w.wantLinks(map[string]uint64{"store/object": 1, "ws/lib": 2, "store/other": 2})
	if left, _ := os.ReadDir(w.path("ws/.git")); copied.Files != 2 || len(left) != 1 {
		t.Errorf("copied %+v, and left %v", copied, left)
	}
}

func TestAWritableRootIsNotSearched(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.plan.Rules[0] = plan.Rule{Path: "/", Access: plan.Write, IsDir: true}
	if got := newArea(w.plan).roots; !reflect.DeepEqual(got, []string{w.path("ws")}) {
		t.Errorf("would search %q, want only the workspace", got)
	}
}

func TestAMemoSkipsOnlyWhatHasNotChanged(t *testing.T) {
	t.Parallel()
	cases := map[string]func(w world){
		"a new link": func(w world) {
			testhost.Must(w, os.Remove(w.path("ws/node_modules/a/b/own")))
			w.create("store/new", "ws/node_modules/a/b/own")
		},
		"the other name moves out": func(w world) { testhost.Must(w, os.Rename(w.path("ws/src"), w.path("src"))) },
		"the other name is read-only": func(w world) {
			w.plan.Rules = append(w.plan.Rules, plan.Rule{Path: w.path("ws/src"), Access: plan.Read, Origin: plan.User})
		},
		"all is linked from outside": func(w world) {
			testhost.Must(w, os.Link(w.path("ws/node_modules/a/single"), w.path("single")))
			testhost.Must(w, os.Link(w.path("ws/node_modules/a/b/own"), w.path("own")))
		},
	}
	worlds := map[string]world{}
	for name := range cases {
		w := newWorld(t)
		w.create("ws/src/deep/own", "ws/node_modules/a/b/own")
		w.create("ws/node_modules/a/single")
		worlds[name] = w
	}
	time.Sleep(settleTime)
	for name, change := range cases {
		w := worlds[name]
		w.start()
		m := loadMemo(w.plan)
		m.checkHolders(newArea(w.plan), &watcher{})
		files, _, err := scan(t.Context(), newArea(w.plan), w.plan.Watch.Roots, m, &watcher{})
		if err != nil || len(files) > 0 || m.isChanged {
			t.Errorf("an unchanged tree was listed again: %v, %v", files, err)
		}
		w.wantLinks(map[string]uint64{"ws/node_modules/a/b/own": 2})
		change(w)
		w.start()
		if w.file("ws/node_modules/a/b/own").Links != 1 {
			t.Errorf("%s: the file is still linked", name)
		}
	}
}

func TestADamagedMemoIsEmpty(t *testing.T) {
	t.Parallel()
	m := newMemo()
	m.areaKey = 1
	m.holders["/ws/src"] = 2
	env := &dir{name: "env", stamp: 3, isVenv: true, hasLinks: true, sample: "a", subdirs: []*dir{}}
	m.root("/ws").subdirs = []*dir{env}
	data := m.encode()
	if got := decodeMemo(data); !reflect.DeepEqual(got, m) {
		t.Fatalf("got %+v", got)
	}
	for i := range data {
		data[i] ^= 1
		if len(decodeMemo(data).roots)+len(decodeMemo(data[:i]).roots) > 0 {
			t.Errorf("damage at byte %d went unseen", i)
		}
		data[i] ^= 1
	}
}

func TestNoSymbolicLinkIsFollowed(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"../store", "guarded"} {
		w := newWorld(t)
		w.create("store/lib", "ws/node_modules/lib", "ws/guarded/lib")
		found := []File{w.file("ws/node_modules/lib")}
		testhost.Must(t, os.Rename(w.path("ws/node_modules"), w.path("ws/moved")))
		testhost.Must(t, os.Symlink(target, w.path("ws/node_modules")))
		if _, err := replaceAll(t.Context(), newArea(w.plan), found); err == nil {
			t.Errorf("a link to %s was not refused", target)
		}
		w.wantLinks(map[string]uint64{"store/lib": 3})
	}
}

func TestConcurrentStartsLoseNoWrite(t *testing.T) {
	t.Parallel()
	const starts, files = 4, 100
	w := newWorld(t)
	for i := range files {
		w.create(fmt.Sprint("store/", i), fmt.Sprint("ws/node_modules/", i))
	}
	var all sync.WaitGroup
	for range starts {
		all.Go(func() {
			if _, err := new(Packages).Separate(t.Context(), w.plan); err != nil {
				t.Error(err)
			}
			for i := range files {
				file, _ := os.OpenFile(w.path(fmt.Sprint("ws/node_modules/", i)), os.O_WRONLY|os.O_APPEND, 0)
				_, _ = file.WriteString("x") // The content shows any failure.
				file.Close()
			}
		})
	}
	all.Wait()
	for i := range files {
		own, _ := os.ReadFile(w.path(fmt.Sprint("ws/node_modules/", i)))
		stored, _ := os.ReadFile(w.path(fmt.Sprint("store/", i)))
		if string(own) != "original\nxxxx" || string(stored) != "original\n" {
			t.Fatalf("the workspace has %q, and the store %q", own, stored)
		}
	}
}
