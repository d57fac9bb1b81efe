package gitrepo

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestAMemoHidesNoNewFile(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for i := range maxListed {
		testhost.Must(t, os.MkdirAll(fmt.Sprintf("%s/a/b/%d/deeper", root, i), 0o755))
	}
	add := func(name string) string {
		testhost.Must(t, os.WriteFile(filepath.Join(root, name), nil, 0o644))
		return filepath.Join(root, name)
	}
	isEnv := func(name string) bool { return name == ".env" }
	want := []string{add(".env"), add("a/b/1/.env")}
	add("a/b/2/deeper/.env") // This lies too deep in so large a tree.
	if fresh := FindHidden(root, isEnv, ""); !slices.Equal(fresh.Found, want) || fresh.HasPackages {
		t.Fatalf("got %q", fresh.Found)
	}

	add("a/b/3/pyvenv.cfg")
	time.Sleep(settleTime)
	memo := string(FindHidden(root, isEnv, "").Memo)
	want = append(want, add("a/b/7/.env"))
	again := FindHidden(root, isEnv, memo)
	if !slices.Equal(again.Found, want) || len(again.Empty) != maxListed-3 || !again.HasPackages {
		t.Errorf("got %q, and %d directories were skipped", again.Found, len(again.Empty))
	}
	if torn := FindHidden(root, isEnv, memo[:len(memo)/2+1]); !slices.Equal(torn.Found, want) {
		t.Errorf("with half a memo: got %q", torn.Found)
	}
}
