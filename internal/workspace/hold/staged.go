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

// A run can stage or commit a file and leave none. Such content is marked, or a later run could check it out as
// git's own.

// maxTreeVisits bounds the walk of a repository's new trees, which a command may have made to repeat themselves.
const maxTreeVisits = 100_000

func (in *inspection) markStaged() {
	// loose holds the ids of the new loose objects, by their repository's directory.
	loose := map[string][]string{}
	var touched []*checkout
	for path, c := range in.found {
		if c.After == nil || in.isUsers(c) {
			continue
		}
		fanOut := paths.Parent(path)
		if objects := paths.Parent(fanOut); filepath.Base(objects) == "objects" && c.Before == nil {
			gitDir := paths.Parent(objects)
			loose[gitDir] = append(loose[gitDir], filepath.Base(fanOut)+filepath.Base(path))
		} else if in.isIndex(path) {
			touched = append(touched, in.checkoutOf(paths.Parent(path)))
		}
	}
	for _, c := range touched {
		if c == nil || c.isClone || c.isSubmodule {
			continue
		}
		for path, entries := range c.staged() {
			for _, entry := range entries {
				in.markIfNew(c, path, entry.ID())
			}
		}
	}
	for gitDir, ids := range loose {
		c := in.checkoutAround(in.workspace())
		if c == nil || c.CommonDir != gitDir {
			c = in.checkoutOf(gitDir)
		}
		if c != nil && !c.isClone && !c.isSubmodule {
			in.markCommitted(c, ids)
		}
	}
}

// markIfNew marks a blob at a path that counts, unless git had it before, or the host had or has it there.
func (in *inspection) markIfNew(c *checkout, path, id string) {
	if k := in.kindOfFile(path); k != setting && k != watched || in.hadObject(c, id) {
		return
	}
	had, wasRead := read(in.earlier(path))
	has, isRead := read(current(path))
	isHosts := wasRead && slices.Contains(blobIDs(had, c.isSHA256), id) ||
		isRead && slices.Contains(blobIDs(has, c.isSHA256), id)
	if !isHosts {
		in.memory.mark(id)
	}
}

// markCommitted walks the commits among a repository's new objects, but for those that were fetched.
func (in *inspection) markCommitted(c *checkout, ids []string) {
	objects := map[string]gitrepo.Object{}
	for _, id := range ids {
		file, err := tree.Open(filepath.Join(c.CommonDir, "objects", id[:min(2, len(id))], id[min(2, len(id)):]))
		if err == nil {
			objects[id] = gitrepo.ReadObject(file)
			file.Close()
		}
	}
	var skip func(id string)
	skip = func(id string) {
		if commit := objects[id]; commit.Kind == "commit" {
			delete(objects, id)
			for _, parent := range commit.Header("parent") {
				skip(parent)
			}
		}
	}
	fetched, _ := untrusted.Read(filepath.Join(c.GitDir, "FETCH_HEAD")) // Without it, nothing was fetched.
	for line := range strings.Lines(fetched) {
		id, _, _ := strings.Cut(line, "\t")
		skip(id)
	}
	type visit struct{ path, id string }
	seen := map[visit]bool{}
	var walk func(dir, id string)
	walk = func(dir, id string) {
		for entry := range objects[id].Entries(c.isSHA256) {
			next := visit{path: filepath.Join(dir, entry.Name), id: entry.ID}
			if seen[next] || len(seen) == maxTreeVisits {
				continue
			}
			seen[next] = true
			if entry.Mode == gitrepo.ModeTree {
				walk(next.path, next.id)
			} else {
				in.markIfNew(c, next.path, next.id)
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
