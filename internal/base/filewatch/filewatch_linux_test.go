package filewatch

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestOnlyWhatIsWatchedCounts(t *testing.T) {
	for script, want := range map[string]bool{
		"true":                                   false,
		"touch searched/file; cat tree/sub/file": false,
		"touch way/other; mkdir way/to/other":    false,
		"mkdir searched/new":                     true,
		"chmod 0 searched/old":                   true,
		"touch searched/.git":                    true,
		"touch listed/file":                      true,
		"touch way/to/absent":                    true,
		"mkdir way/missing":                      true,
		"echo >>way/to/present":                  true,
		"touch new; mv new way/to/present":       true,
		"mv way moved":                           true,
		"echo >>link":                            true,
		"touch tree/sub/new":                     true,
	} {
		dir := t.TempDir()
		run := func(script string) {
			cmd := exec.Command("sh", "-ec", script)
			cmd.Dir = dir
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v: %s", script, err, output)
			}
		}
		run("mkdir -p searched/old listed way/to tree/sub; touch way/to/present tree/sub/file; ln tree/sub/file link")
		w := New()
		add := func() {
			w.Subdirs(filepath.Join(dir, "searched"), ".git")
			w.Entries(filepath.Join(dir, "listed"))
			w.Tree(filepath.Join(dir, "tree"))
			for _, path := range []string{"way/to/absent", "way/to/present", "way/missing/below"} {
				w.Path(filepath.Join(dir, path))
			}
		}
		w.Reset(add)
		run(script)
		if first, second := w.Changed(), w.Changed(); first != want || second != want {
			t.Errorf("%s: changed is %v, and then %v", script, first, second)
		}
		w.Reset(add)
		add()
		if w.Changed() {
			t.Errorf("%s: it is still changed after Reset", script)
		}
		w.Close()
		if !w.Changed() {
			t.Error("a closed Watcher reports no change")
		}
	}
}

func TestAFileThatIsWatchedLateCountsAsChanged(t *testing.T) {
	w := New()
	defer w.Close()
	w.Reset(func() {})
	w.Entries(t.TempDir())
	if !w.Changed() {
		t.Error("it may have been read before it was watched")
	}
}
