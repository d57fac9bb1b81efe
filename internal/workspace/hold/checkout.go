package hold

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A checkout is one as the run has left it.
type checkout struct {
	gitrepo.Checkout
	isSHA256 bool
	// staged returns the index's entries, by path. A file with a conflict has several.
	staged func() map[string][]gitrepo.Entry
	// isClone says that the run has cloned it, and isSubmodule that it is one of a checkout around it.
	isClone, isSubmodule bool
}

func (in *inspection) checkoutAround(dir string) *checkout {
	found, isKnown := in.checkouts[dir]
	if isKnown || paths.IsRoot(dir) {
		return found
	}
	if repository := gitrepo.Open(dir); repository.CommonDir != "" {
		found = in.newCheckout(repository)
	} else {
		found = in.checkoutAround(paths.Parent(dir))
	}
	in.checkouts[dir] = found
	return found
}

// checkoutOf returns the one that has a git directory, or nil.
func (in *inspection) checkoutOf(gitDir string) *checkout {
	tops := []string{paths.Parent(gitDir), gitrepo.WorkTree(gitDir), in.workspace()}
	for path := range in.found {
		if isDotGit(path) {
			tops = append(tops, paths.Parent(path))
		}
	}
	for _, top := range slices.DeleteFunc(tops, func(top string) bool { return top == "" }) {
		if c := in.checkoutAround(top); c != nil && c.GitDir == gitDir {
			return c
		}
		if isDotGit(gitDir) {
			break
		}
	}
	return nil
}

func (in *inspection) newCheckout(repository gitrepo.Checkout) *checkout {
	c := &checkout{Checkout: repository, isSHA256: repository.UsesSHA256()}
	c.staged = sync.OnceValue(func() map[string][]gitrepo.Entry {
		return c.parseIndex(current(filepath.Join(c.GitDir, "index")))
	})
	root := in.rootOf(c.Top)
	if root == "" || root == c.Top {
		return c
	}
	// A directory that had the user's files stays the user's, whatever the run makes of it.
	was := in.Before.At(c.Top)
	wasEmpty := !was.Is(tree.Directory) || len(was.Children) == 0
	// The scan may have met a clone that was still fetching.
	wasFetching := !wasEmpty && len(was.Children) == 1 && was.Child(".git").Is(tree.Directory) &&
		was.Child(".git").Child("index") == nil
	config := gitrepo.ReadConfig(filepath.Join(c.CommonDir, "config"), "")
	c.isClone = (wasEmpty && !in.wasGitDir(c.CommonDir) || wasFetching) && len(config.Values("remote.url")) > 0
	if outer := in.checkoutAround(paths.Parent(c.Top)); outer != nil && (wasEmpty || was.Child(".git") != nil) {
		c.isSubmodule = paths.Within(c.GitDir, filepath.Join(outer.GitDir, "modules"))
	}
	return c
}

// parseIndex returns an empty map for an index that cannot be read.
func (c *checkout) parseIndex(n *tree.Node, open func() (*os.File, error)) map[string][]gitrepo.Entry {
	staged := map[string][]gitrepo.Entry{}
	data, _ := read(n, open)
	index, err := gitrepo.ParseIndex(data, c.isSHA256, func(name string) ([]byte, error) {
		shared, _ := read(current(filepath.Join(c.GitDir, name)))
		return shared, nil
	})
	if err != nil {
		return staged
	}
	for _, entry := range index.Entries {
		if filepath.IsLocal(entry.Name) {
			path := filepath.Join(c.Top, entry.Name)
			staged[path] = append(staged[path], entry)
		}
	}
	return staged
}

// blobIDs returns the names that git may have for a file's content, since it may convert the ends of lines.
func blobIDs(content []byte, isSHA256 bool) []string {
	converted := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	return slices.Compact([]string{gitrepo.BlobID(content, isSHA256), gitrepo.BlobID(converted, isSHA256)})
}

// isInDependency reports whether a change lies in a submodule, or is one of a new clone's own files.
func (in *inspection) isInDependency(change Change) bool {
	c := in.checkoutAround(paths.Parent(change.Path))
	return c != nil && (c.isSubmodule || c.isClone && in.isStaged(change))
}

// isStaged reports whether git's index has the content that a change gives a file.
func (in *inspection) isStaged(change Change) bool {
	c := in.checkoutAround(paths.Parent(change.Path))
	content, isRead := change.readAfter()
	return c != nil && isRead && slices.ContainsFunc(c.staged()[change.Path], func(e gitrepo.Entry) bool {
		return slices.Contains(blobIDs(content, c.isSHA256), e.ID())
	})
}

// isFromGit reports whether a change gives a tracked file content that git had before the run.
func (in *inspection) isFromGit(change Change) bool {
	c := in.checkoutAround(paths.Parent(change.Path))
	if c == nil {
		return false
	}
	fits := func(e gitrepo.Entry) bool {
		gainsMode := isExecutable(change.After) && !isExecutable(change.Before) && e.Mode() != gitrepo.ModeExecutable
		return !gainsMode && (e.Mode() == gitrepo.ModeLink || !change.After.Is(tree.Link))
	}
	content, isRead := change.readAfter()
	if !isRead || !slices.ContainsFunc(c.staged()[change.Path], fits) {
		return false
	}
	repositories := scopeOf(change.Path)
	return slices.ContainsFunc(blobIDs(content, c.isSHA256), func(id string) bool {
		isMarked := len(content) > 0 && in.memory.isBlobMarked(repositories, id) // An empty file runs nothing.
		return in.hadObject(c, id) && (!isMarked || in.workspaceHad(change.Path[len(c.Top):], content))
	})
}

// workspaceHad reports whether the user had this content at a path from the workspace's top, as the run began.
// Another worktree may then have it there too.
func (in *inspection) workspaceHad(relative string, content []byte) bool {
	had, isRead := read(in.earlier(in.workspace() + relative))
	return isRead && bytes.Equal(had, content)
}

// isDeletedByGit reports whether git has a deleted file's content, and no longer wants the file.
func (in *inspection) isDeletedByGit(change Change) bool {
	c := in.checkoutAround(paths.Parent(change.Path))
	isWanted := func(e gitrepo.Entry) bool { return !e.Skipped }
	return c != nil && !slices.ContainsFunc(c.staged()[change.Path], isWanted) && in.gitHasBefore(change)
}

// gitHasBefore reports whether git has the content that a change replaces.
func (in *inspection) gitHasBefore(change Change) bool {
	c := in.checkoutAround(paths.Parent(change.Path))
	content, isRead := change.readBefore()
	return c != nil && isRead && slices.ContainsFunc(blobIDs(content, c.isSHA256), func(id string) bool {
		objects := filepath.Join(c.CommonDir, "objects")
		return in.hadObject(c, id) || exists(filepath.Join(objects, id[:2], id[2:]))
	})
}

// hadObject reports whether a repository had an object before the run.
func (in *inspection) hadObject(c *checkout, id string) bool {
	own := filepath.Join(c.CommonDir, "objects")
	stores := []string{own}
	if in.isUnchanged(filepath.Join(own, "info", "alternates")) {
		for _, alternate := range c.Alternates() {
			resolved, _ := filepath.EvalSymlinks(alternate) // One that is missing has no objects.
			stores = append(stores, resolved)
		}
	}
	return slices.ContainsFunc(stores, func(store string) bool {
		return store != "" && (in.existed(filepath.Join(store, id[:2], id[2:])) || in.hadPacked(store, id))
	})
}

func (in *inspection) existed(path string) bool {
	if n, isKnown := in.Before.Find(path); isKnown {
		return n.Is(tree.File)
	}
	return in.isUnchanged(path)
}

// isUnchanged reports whether there is a file at path, which was there with that content before the run.
func (in *inspection) isUnchanged(path string) bool {
	if before, isKnown := in.Before.Find(path); isKnown {
		return before.Is(tree.File) && tree.Same(before, in.After.At(path))
	}
	n := onHost(path)
	return n.Is(tree.File) && !in.isRecent(n)
}

func (in *inspection) hadPacked(store, id string) bool {
	dir := filepath.Join(store, "pack")
	before, isKnown := in.Before.Find(dir)
	var entries []string
	if !isKnown {
		entries = listDir(dir)
	} else if before != nil {
		for _, child := range before.Children {
			entries = append(entries, child.Name)
		}
	}
	return slices.ContainsFunc(entries, func(name string) bool {
		if !strings.HasSuffix(name, ".idx") {
			return false
		}
		index := in.openPackIndex(tree.Join(dir, name))
		return index != nil && gitrepo.PackIndexLists(index, id)
	})
}

// openPackIndex returns a pack's index as it was before the run, or nil. It stays open for the inspection.
func (in *inspection) openPackIndex(path string) *os.File {
	index, isKnown := in.packIndexes[path]
	if isKnown {
		return index
	}
	if in.isUnchanged(path) {
		index, _ = tree.Open(path) // One that cannot be read lists nothing.
	} else if before := in.Before.At(path); before != nil {
		index, _ = in.Open(before)
	}
	in.packIndexes[path] = index
	return index
}
