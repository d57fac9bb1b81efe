//go:build unix

package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestObjectsAreFoundLooseAndPacked(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		top := runGit(t, `git init -q --object-format=`+format+` .; seq 300 | split -l 1; git add x*; git commit -qm one
			git repack -q; git rev-parse HEAD >head`)
		isSHA256 := format == "sha256"
		read := func(id string) Object {
			file, err := os.Open(filepath.Join(top, ".git", "objects", id[:2], id[2:]))
			if err != nil {
				t.Fatal(err)
			}
			defer file.Close()
			return ReadObject(file)
		}
		commit := read(strings.TrimSpace(readLine(top + "/head")))
		entries := slices.Collect(read(commit.Header("tree")[0]).Entries(isSHA256))
		first := TreeEntry{Name: "xaa", ID: BlobID([]byte("1\n"), isSHA256), Mode: 0o100644}
		if len(entries) != 300 || entries[0] != first {
			t.Fatalf("got %d entries, and first %v", len(entries), entries[0])
		}
		packs, _ := filepath.Glob(top + "/.git/objects/pack/*.idx")
		index, err := os.Open(packs[0])
		if err != nil {
			t.Fatal(err)
		}
		isMissing := func(e TreeEntry) bool { return !PackIndexLists(index, e.ID) }
		if slices.ContainsFunc(entries, isMissing) || PackIndexLists(index, BlobID([]byte("other"), isSHA256)) {
			t.Errorf("the %s pack is misread", format)
		}
		index.Close()
	}
}
