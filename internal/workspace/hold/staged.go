package hold

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A run can stage or commit a file and leave none, or give it an ordinary name for now. Such content is marked, or a
// later run could put it in place as git's own.

// maxTreeVisits bounds the walk of a repository's new trees, which a command may have made to repeat themselves.
const maxTreeVisits = 100_000

// looseObjects are a repository's, by id.
type looseObjects map[string]gitrepo.Object

func (in *inspection) markStaged() {
	loose, touched := in.findGitWrites()
	// counted holds the blobs that have been seen at a path that counts.
	counted := map[string]bool{}
	counts := func(path string) bool {
		k := in.kindOfFile(path)
		return k == setting || k == watched
	}
	mark := func(c *checkout, path, id string) {
		if counts(path) {
			counted[id] = true
			in.markIfNew(c, path, id)
		}
	}
	for _, c := range touched {
		for path, entries := range c.staged() {
			for _, entry := range entries {
				mark(c, path, entry.ID())
			}
		}
	}
	for c, ids := range loose {
		objects := readLoose(c, ids)
		own, fetched := objects.commits(c)
		objects.walk(c, own, func(path, id string) { mark(c, path, id) })
		objects.walk(c, fetched, func(path, id string) { counted[id] = counted[id] || counts(path) })
		for id, object := range objects {
			isBlob := object.Kind != "commit" && object.Kind != "tree"
			if isBlob && !counted[id] && !in.hadObject(c, id) {
				in.memory.markBlobs(writtenMarks, scope{c.CommonDir}, id)
			}
		}
		in.memory.prune()
	}
}

// findGitWrites returns the ids of the new loose objects, and the checkouts whose index has changed.
// It leaves out dependencies.
func (in *inspection) findGitWrites() (loose map[*checkout][]string, touched []*checkout) {
	byGitDir := map[string][]string{}
	for path, c := range in.found {
		if c.After == nil || in.isUsers(c) {
			continue
		}
		fanOut := paths.Parent(path)
		if objects := paths.Parent(fanOut); filepath.Base(objects) == "objects" && c.Before == nil {
			gitDir := paths.Parent(objects)
			byGitDir[gitDir] = append(byGitDir[gitDir], filepath.Base(fanOut)+filepath.Base(path))
		} else if in.isIndex(path) {
			touched = append(touched, in.checkoutOf(paths.Parent(path)))
		}
	}
	isExempt := func(c *checkout) bool { return c == nil || c.isClone || c.isSubmodule }
	loose = map[*checkout][]string{}
	for gitDir, ids := range byGitDir {
		c := in.checkoutAround(in.workspace())
		if c == nil || c.CommonDir != gitDir {
			c = in.checkoutOf(gitDir)
		}
		if !isExempt(c) {
			loose[c] = append(loose[c], ids...)
		}
	}
	return loose, slices.DeleteFunc(touched, isExempt)
}

// markIfNew marks a blob at a path, unless git had it before, or the host had or has it there.
func (in *inspection) markIfNew(c *checkout, path, id string) {
	if in.hadObject(c, id) {
		return
	}
	had, wasRead := read(in.earlier(path))
	has, isRead := read(current(path))
	isHosts := wasRead && slices.Contains(blobIDs(had, c.isSHA256), id) ||
		isRead && slices.Contains(blobIDs(has, c.isSHA256), id)
	if !isHosts {
		in.memory.markBlobs(heldMarks, scopeOf(path), id)
	}
}

// readLoose leaves out what cannot be opened, such as a pack, whose name is no id.
func readLoose(c *checkout, ids []string) looseObjects {
	objects := looseObjects{}
	for _, id := range ids {
		file, err := tree.Open(filepath.Join(c.CommonDir, "objects", id[:min(2, len(id))], id[min(2, len(id)):]))
		if err == nil {
			objects[id] = gitrepo.ReadObject(file)
			file.Close()
		}
	}
	return objects
}

// commits tells those that the last fetch has brought from the others.
func (objects looseObjects) commits(c *checkout) (own, fetched []gitrepo.Object) {
	isFetched := map[string]bool{}
	var reach func(id string)
	reach = func(id string) {
		if commit := objects[id]; commit.Kind == "commit" && !isFetched[id] {
			isFetched[id] = true
			fetched = append(fetched, commit)
			for _, parent := range commit.Header("parent") {
				reach(parent)
			}
		}
	}
	heads, _ := untrusted.Read(filepath.Join(c.GitDir, "FETCH_HEAD")) // Without it, nothing was fetched.
	for line := range strings.Lines(heads) {
		id, _, _ := strings.Cut(line, "\t")
		reach(id)
	}
	for id, object := range objects {
		if object.Kind == "commit" && !isFetched[id] {
			own = append(own, object)
		}
	}
	return own, fetched
}

// walk visits the blobs of commits, as far as their trees are among the objects.
func (objects looseObjects) walk(c *checkout, commits []gitrepo.Object, visit func(path, id string)) {
	type place struct{ path, id string }
	seen := map[place]bool{}
	var enter func(dir, id string)
	enter = func(dir, id string) {
		for entry := range objects[id].Entries(c.isSHA256) {
			next := place{path: filepath.Join(dir, entry.Name), id: entry.ID}
			if seen[next] || len(seen) == maxTreeVisits {
				continue
			}
			seen[next] = true
			if entry.Mode == gitrepo.ModeTree {
				enter(next.path, next.id)
			} else {
				visit(next.path, next.id)
			}
		}
	}
	for _, commit := range commits {
		for _, top := range commit.Header("tree") {
			enter(c.Top, top)
		}
	}
}
