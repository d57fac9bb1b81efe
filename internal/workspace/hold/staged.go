package hold

import (
	"maps"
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

// A blobVisitor is told of a blob at a path in a checkout.
type blobVisitor func(c *checkout, path, id string)

// looseObjects are a repository's, by id.
type looseObjects map[string]gitrepo.Object

func (in *inspection) markStaged() {
	loose, touched := in.findGitWrites()
	// judged holds the blobs that have been seen at a path that counts.
	judged := map[string]bool{}
	visit := func(c *checkout, path, id string) {
		if k := in.kindOfFile(path); k == setting || k == watched {
			judged[id] = true
			in.markIfNew(c, path, id)
		}
	}
	for _, c := range touched {
		for path, entries := range c.staged() {
			for _, entry := range entries {
				visit(c, path, entry.ID())
			}
		}
	}
	for c, ids := range loose {
		objects := readLoose(c, ids)
		objects.dropFetched(c)
		objects.visitCommitted(c, visit)
		isLeftOut := func(id string) bool { return objects[id].Kind != "" || judged[id] || in.hadObject(c, id) }
		written := slices.DeleteFunc(slices.Collect(maps.Keys(objects)), isLeftOut)
		in.memory.markBlobs(writtenMarks, scopeOf(filepath.Join(c.Top, ".git")), written...)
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
	isLeftOut := func(c *checkout) bool { return c == nil || c.isClone || c.isSubmodule }
	loose = map[*checkout][]string{}
	for gitDir, ids := range byGitDir {
		c := in.checkoutAround(in.workspace())
		if c == nil || c.CommonDir != gitDir {
			c = in.checkoutOf(gitDir)
		}
		if !isLeftOut(c) {
			loose[c] = append(loose[c], ids...)
		}
	}
	return loose, slices.DeleteFunc(touched, isLeftOut)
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

// dropFetched removes what the last fetch has brought.
func (objects looseObjects) dropFetched(c *checkout) {
	var drop func(id string)
	drop = func(id string) {
		object := objects[id]
		delete(objects, id)
		if object.Kind == "commit" {
			for _, next := range slices.Concat(object.Header("tree"), object.Header("parent")) {
				drop(next)
			}
		}
		for entry := range object.Entries(c.isSHA256) {
			drop(entry.ID)
		}
	}
	fetched, _ := untrusted.Read(filepath.Join(c.GitDir, "FETCH_HEAD")) // Without it, nothing was fetched.
	for line := range strings.Lines(fetched) {
		id, _, _ := strings.Cut(line, "\t")
		drop(id)
	}
}

// visitCommitted walks the trees of the commits, as far as they are among the objects.
func (objects looseObjects) visitCommitted(c *checkout, visit blobVisitor) {
	type place struct{ path, id string }
	seen := map[place]bool{}
	var walk func(dir, id string)
	walk = func(dir, id string) {
		for entry := range objects[id].Entries(c.isSHA256) {
			next := place{path: filepath.Join(dir, entry.Name), id: entry.ID}
			if seen[next] || len(seen) == maxTreeVisits {
				continue
			}
			seen[next] = true
			if entry.Mode == gitrepo.ModeTree {
				walk(next.path, next.id)
			} else {
				visit(c, next.path, next.id)
			}
		}
	}
	for _, commit := range objects {
		if commit.Kind == "commit" {
			for _, top := range commit.Header("tree") {
				walk(c.Top, top)
			}
		}
	}
}
