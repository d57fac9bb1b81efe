package placeholder

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestTheLastRunRemovesOnlyEmptyPlaceholders(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testhost.Must(t, err)
	expect := func(name string, exists bool) {
		t.Helper()
		if _, err := os.Lstat(dir + name); (err == nil) != exists {
			t.Errorf("%s: exists should be %v: %v", name, exists, err)
		}
	}
	testhost.Must(t, os.Mkdir(dir+"/users", 0o700))
	first, second := Set{Registry: dir + "/registry"}, Set{Registry: dir + "/registry"}
	testhost.Must(t, first.Hold([]string{dir + "/a/shared", dir + "/own", dir + "/filled", dir + "/users"}))
	testhost.Must(t, second.Hold([]string{dir + "/a/shared"}))
	testhost.Must(t, os.WriteFile(dir+"/filled/file", nil, 0o600))

	testhost.Must(t, first.Release(func() {}))
	expect("/a/shared", true)
	expect("/own", false)
	expect("/filled/file", true)
	expect("/users", true)

	testhost.Must(t, second.Release(func() {}))
	expect("/a", false)
	if entries, err := os.ReadDir(dir + "/registry"); err != nil || len(entries) > 0 {
		t.Errorf("the registry holds %v, %v", entries, err)
	}
}

func TestWithoutARegistryNothingIsMade(t *testing.T) {
	dir := t.TempDir()
	var set Set
	testhost.Must(t, set.Hold([]string{dir}))
	if err := set.Hold([]string{dir + "/missing"}); err == nil {
		t.Error("a missing path was accepted")
	}
}
