package gitrepo

import (
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// searchDepth is how many directories below its root Find looks for a repository.
const searchDepth = 3

// The search of a root gets one more goroutine for every dirsPerWorker subdirectories, up to maxExtraWorkers.
const (
	dirsPerWorker   = 8
	maxExtraWorkers = 3
)

// Found is what Find saw.
type Found struct {
	// Tops are the directories that have a .git, and Bare those that are git directories themselves.
	Tops, Bare []string
	// Closed directories could not be searched.
	Closed []string
}

// Find looks for repositories at and beneath root, but not in node_modules nor
// where skip says. Every run pays for it, so it lists as few directories as it can.
func Find(root string, skip func(dir string) bool) Found {
	f := &finder{skip: skip}
	f.visit(currentDir, "", root, searchDepth)
	for _, list := range [][]string{f.Tops, f.Bare, f.Closed} {
		slices.Sort(list)
	}
	return f.Found
}

type finder struct {
	Found
	mu   sync.Mutex
	skip func(string) bool
}

func (f *finder) add(list *[]string, dir string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = append(*list, dir)
}

// visit looks at the directory name in parent, whose path with a separator is prefix.
func (f *finder) visit(parent dirHandle, prefix, name string, depth int) {
	err := parent.probe(name + "/.git")
	if err == nil {
		f.add(&f.Tops, prefix+name)
	}
	if !errors.Is(err, fs.ErrPermission) && depth > 0 && parent.mayHoldDirs(name) {
		err = f.descend(parent, prefix, name, depth)
	}
	if errors.Is(err, fs.ErrPermission) {
		f.add(&f.Closed, prefix+name)
	}
}

func (f *finder) descend(parent dirHandle, prefix, name string, depth int) error {
	dir, subdirs, err := parent.list(name, func(string) {})
	if err != nil {
		return err
	}
	defer dir.close()
	if slices.Contains(subdirs, "objects") && IsGitDir(prefix+name) {
		f.add(&f.Bare, prefix+name)
		// Its own directories hold no repository, but a worktree may lie beside them.
		subdirs = slices.DeleteFunc(subdirs, func(sub string) bool { return sub == "objects" || sub == "refs" })
	}
	prefix = strings.TrimSuffix(prefix+name, string(filepath.Separator)) + string(filepath.Separator)
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(subdirs)); i = next.Add(1) - 1 {
			switch sub := subdirs[i]; {
			case sub == ".git", sub == "node_modules", f.skip(prefix + sub):
			case depth == 1 && strings.HasSuffix(sub, ".git") && IsGitDir(prefix+sub):
				f.add(&f.Bare, prefix+sub)
			default:
				f.visit(dir, prefix, sub, depth-1)
			}
		}
	}
	var workers sync.WaitGroup
	if depth == searchDepth {
		for range min(len(subdirs)/dirsPerWorker, runtime.GOMAXPROCS(0)-1, maxExtraWorkers) {
			workers.Go(work)
		}
	}
	work()
	workers.Wait()
	return nil
}

// IsGitDir reports whether dir is a bare repository, or the git directory of a checkout.
func IsGitDir(dir string) bool {
	return exists(filepath.Join(dir, "objects")) && exists(filepath.Join(dir, "refs")) &&
		exists(filepath.Join(dir, "HEAD"))
}
