//go:build unix

package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Later releases must find what this one stored.
func TestLayout(t *testing.T) {
	const dir, key = Dir("/s"), "8a5edab282632443"
	for got, want := range map[string]string{
		dir.Store("/").Plain():     "/s/workspaces/" + key + "/plain",
		dir.Store("/").Layers("/"): "/s/workspaces/" + key + "/caches/" + key,
		dir.writableMark("/"):      "/s/writable/" + key,
		dir.Agent("codex"):         "/s/agents/codex",
		dir.Sandboxes():            "/s/sandboxes",
		dir.Placeholders():         "/s/placeholders",
		dir.ChangeSets():           "/s/changes",
		ChangeSet("/c").Upper("/"): "/c/layers/" + key + "/upper",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAStoreInUseIsNotCleared(t *testing.T) {
	dir := Dir(t.TempDir())
	store := dir.Store("/caf\xe9")
	lock, err := store.Use()
	must(t, err)
	must(t, os.WriteFile(filepath.Join(store.Plain(), "file"), []byte("12345"), 0o400))
	must(t, os.Chmod(store.Plain(), 0o500))
	if stores, err := dir.Stores(); err != nil || !slices.Equal(stores, []Store{store}) || store.Size() != 5 {
		t.Errorf("got %v, %v, with %d bytes", stores, err, store.Size())
	}
	if err := store.Clear(); !errors.Is(err, ErrBusy) {
		t.Errorf("cleared while in use: %v", err)
	}
	lock.Close()
	must(t, store.Clear())
	if stores, err := dir.Stores(); err != nil || len(stores) > 0 {
		t.Errorf("left: %v, %v", stores, err)
	}
}

func TestANewerStoreIsRefused(t *testing.T) {
	store := Dir(t.TempDir()).Store("/w")
	must(t, os.MkdirAll(store.dir, 0o700))
	must(t, os.WriteFile(store.labelPath(), []byte(`{"version":2}`), 0o600))
	if _, err := store.Use(); err == nil || !strings.Contains(err.Error(), "a newer cordon") {
		t.Errorf("got %v", err)
	}
}

func TestALockOnAReplacedDirectoryIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a/b")
	old, err := LockNew(path, Exclusive)
	must(t, err)
	defer old.Close()
	must(t, os.Rename(path, path+".old"))
	must(t, os.Mkdir(path, 0o700))
	if err := lockAndCheck(old, Exclusive); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAMarkedDirectoryWasWritable(t *testing.T) {
	dir := Dir(t.TempDir())
	must(t, dir.MarkWritable("/a/b"))
	for path, want := range map[string]bool{"/a": false, "/a/b": true, "/a/b/c": false} {
		if dir.WasWritable(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
