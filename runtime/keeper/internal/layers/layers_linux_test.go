package layers

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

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

func TestALayerIsOnDiskWhenItIsKept(t *testing.T) {
	unwritten := func(path string) uint64 {
		file, err := os.Open(path)
		testhost.Must(t, err)
		defer file.Close()
		var pages unix.Cachestat_t
		if err := unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &pages, 0); err != nil {
			t.Skip("this kernel does not count a file's dirty pages: ", err)
		}
		return pages.Dirty + pages.Writeback
	}
	for _, count := range []int{1, maxFlushed + 1} {
		cache := t.TempDir()
		lease, err := Acquire(cache, true)
		testhost.Must(t, err)
		dir := filepath.Join(lease.Scratch(), "upper", "dir")
		testhost.Must(t, os.MkdirAll(dir, 0o700))
		for i := range count {
			testhost.Must(t, os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), []byte("content"), 0o600))
		}
		if unwritten(dir+"/0") == 0 {
			t.Skip("this file system shows no dirty pages")
		}
		testhost.Must(t, lease.Release())
		if pages := unwritten(cache + "/1/dir/0"); pages > 0 {
			t.Errorf("in a layer of %d files, one has %d pages that are not on disk", count, pages)
		}
	}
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
