package layers

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// write stands in for a run that writes one file through its overlay.
func write(t *testing.T, cache, name, content string) {
	t.Helper()
	lease, err := Acquire(cache, true)
	testhost.Must(t, err)
	path := filepath.Join(lease.Scratch(), "upper", name)
	testhost.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testhost.Must(t, os.WriteFile(path, []byte(content), 0o600))
	lease.PrepareRelease()
	testhost.Must(t, lease.Release())
}

func TestLayersAreMergedOnceNoRunReadsThem(t *testing.T) {
	cache := t.TempDir()
	expect := func(name, want string, layers ...int) {
		t.Helper()
		got, err := os.ReadFile(filepath.Join(cache, name))
		if numbers := layerNumbers(cache); string(got) != want || !slices.Equal(numbers, layers) {
			t.Errorf("%s holds %q (%v) among layers %v; want %q among %v", name, got, err, numbers, want, layers)
		}
	}
	write(t, cache, "dir/a", "old")
	reader, err := Acquire(cache, false)
	testhost.Must(t, err)
	write(t, cache, "dir/a", "new")
	expect("1/dir/a", "old", 1, 2)

	testhost.Must(t, reader.Release())
	write(t, cache, "dir/b", "more")
	expect("1/dir/a", "new", 1)
	expect("1/dir/b", "more", 1)
}

func TestWhatAKilledRunWroteIsDropped(t *testing.T) {
	cache := t.TempDir()
	testhost.Must(t, os.MkdirAll(filepath.Join(cache, runPrefix+"killed", "upper", "torn"), 0o700))
	lease, err := Acquire(cache, true)
	testhost.Must(t, err)
	lease.PrepareRelease()
	testhost.Must(t, lease.Release())
	if entries, err := os.ReadDir(cache); err != nil || len(entries) > 0 {
		t.Errorf("the cache holds %v, %v", entries, err)
	}
}
