//go:build unix

package tree_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

func newTree(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testhost.Must(t, errors.Join(err, os.MkdirAll(dir+"/dir/deep", 0o755),
		os.WriteFile(dir+"/dir/a", []byte("a"), 0o644), os.WriteFile(dir+"/b", []byte("b"), 0o644),
		os.Symlink("dir", dir+"/link")))
	return dir
}

func scan(t *testing.T, s tree.Scanner, dir string, earlier *tree.Node) *tree.Node {
	t.Helper()
	top, err := s.Scan(t.Context(), dir, earlier)
	testhost.Must(t, err)
	return top
}

func pathsOf(top *tree.Node) (found []string) {
	top.Walk("/", func(path string, _ *tree.Node) { found = append(found, path) })
	return found
}

func TestAScanFollowsNoLink(t *testing.T) {
	got := pathsOf(scan(t, tree.Scanner{}, newTree(t), nil))
	if want := []string{"/", "/b", "/dir", "/dir/a", "/dir/deep", "/link"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAScanStopsAtItsBound(t *testing.T) {
	if _, err := (tree.Scanner{MaxNodes: 4}).Scan(t.Context(), newTree(t), nil); !errors.Is(err, tree.ErrTooMany) {
		t.Errorf("got %v", err)
	}
}

func TestWhatOneScanSkipsTheNextFinds(t *testing.T) {
	dir := newTree(t)
	first := settled(t, tree.Scanner{Skip: map[string]bool{dir + "/dir/a": true}}, dir, "b")
	if second := scan(t, tree.Scanner{}, dir, first); first.Find("dir/a") != nil || second.Find("dir/a") == nil {
		t.Errorf("the first has %q, and the second %q", pathsOf(first), pathsOf(second))
	}
}

// settled returns a scan in which a file's stamp is old enough to be trusted.
func settled(t *testing.T, s tree.Scanner, dir, name string) *tree.Node {
	t.Helper()
	for {
		if top := scan(t, s, dir, nil); !top.Find(name).Racy {
			return top
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAnEditThatKeepsSizeAndTimeLosesTheHash(t *testing.T) {
	dir := newTree(t)
	first := settled(t, tree.Scanner{}, dir, "link")
	first.Find("b").Hash[0], first.Find("dir/a").Hash[0] = 1, 1
	modified := time.Unix(0, first.Find("b").Modified)
	testhost.Must(t, errors.Join(os.WriteFile(dir+"/b", []byte("B"), 0o644), os.Chtimes(dir+"/b", modified, modified)))
	second := scan(t, tree.Scanner{}, dir, first)
	if !second.Find("b").Hash.IsZero() || second.Find("dir/a").Hash.IsZero() {
		t.Errorf("the edited file is %+v, and the other %+v", second.Find("b"), second.Find("dir/a"))
	}
}

func TestDiffListsADirectoryBeforeItsEntries(t *testing.T) {
	dir := newTree(t)
	before := scan(t, tree.Scanner{}, dir, nil)
	testhost.Must(t, errors.Join(os.RemoveAll(dir+"/dir"), os.WriteFile(dir+"/dir", nil, 0o644),
		os.Chmod(dir+"/b", 0o600)))
	var got []string
	for _, change := range tree.Diff(dir, before, scan(t, tree.Scanner{}, dir, before)) {
		got = append(got, strings.TrimPrefix(string(change.Path), dir))
	}
	if want := []string{"/b", "/dir", "/dir/a", "/dir/deep"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDecodeReversesEncodeAndRefusesDamage(t *testing.T) {
	top := scan(t, tree.Scanner{}, newTree(t), nil)
	top.Find("b").Hash[3], top.Find("b").MadeInside, top.Find("dir/deep").LeftOut = 7, true, true
	data := tree.Encode(nil, top)
	decoded, err := tree.Decode(data)
	testhost.Must(t, err)
	top.Walk("/", func(path string, n *tree.Node) {
		want, got := *n, *decoded.Find(path)
		want.Children, got.Children = nil, nil
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v, want %+v", path, got, want)
		}
	})
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		_, cutErr := tree.Decode(data[:i])
		if _, flippedErr := tree.Decode(flipped); cutErr == nil || flippedErr == nil {
			t.Fatalf("at byte %d: cut gives %v, and flipped %v", i, cutErr, flippedErr)
		}
	}
}
