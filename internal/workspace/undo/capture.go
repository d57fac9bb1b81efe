package undo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const (
	// maxNodes bounds the files of one root, since each run looks at them all twice.
	maxNodes = 1_000_000
	// A file may take up to one largestShare of MaxSize, unless it is git's history.
	largestShare = 4
	// The disk keeps a twentieth of its space free, within these bounds. The least is what a sandbox needs to start.
	reserveShare = 20
	minReserve   = 1 << 20
	maxReserve   = 2 << 30
	// maxNeeded bounds a file that is kept for an Inspector, beyond the Scope's bounds.
	maxNeeded = 256 << 20
	// blockSize is about what the smallest file takes on a disk.
	blockSize = 4096
)

// scans holds a tree for each root. That of a missing root is nil.
type scans map[string]*tree.Node

// find returns the Node at a path, or nil.
func (s scans) find(scope Scope, path string) *tree.Node {
	root := scope.rootOf(path)
	return s[root].Find(path[len(root):])
}

// diff returns what differs in later, sorted by path.
func (s scans) diff(later scans) (changes []tree.Change) {
	for root, before := range s {
		changes = append(changes, tree.Diff(root, before, later[root])...)
	}
	slices.SortFunc(changes, func(a, b tree.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}

// A capture is one scan of a Scope, which stores the content that is new.
type capture struct {
	Store
	Scope
	// afterCommand says that a command may have written since the earlier scan.
	afterCommand bool
	// skipsUnchanged says that the files which are as in the earlier scan need not be stored.
	skipsUnchanged bool
	// progress, if set, is told how many bytes are stored, of how many. Any goroutine may call it.
	progress func(done, total int64)
	// needs, if set, is an Inspector's Needs.
	needs func(now scans) func(path string) bool

	// coveredDirs is that of the earlier scans. Few captures need it.
	coveredDirs func() map[uint64]bool
	// changed holds the roots whose scans differ from the earlier ones.
	changed map[string]bool
	// kept is the size of the content that the scans refer to, and replaced that of what they no longer do.
	kept, replaced int64
	// missed lists the files whose content is not stored.
	missed []file
	// crowded lists the roots that have too many files.
	crowded []string
}

// A file is one whose content has to be read.
type file struct {
	root, path string
	*tree.Node
	earlier *tree.Node
}

// run returns the scans of all roots but the crowded ones.
func (c *capture) run(ctx context.Context, earlier scans) (scans, error) {
	scanner := tree.Scanner{Skip: map[string]bool{}, LeaveOut: c.leavesOut, MaxNodes: maxNodes}
	for _, path := range c.Skip {
		scanner.Skip[string(path)] = true
	}
	now := scans{}
	c.changed = map[string]bool{}
	c.coveredDirs = sync.OnceValue(earlier.coveredDirs)
	var unread []file
	for _, stored := range c.Roots {
		root := string(stored)
		top, err := scanner.Scan(ctx, root, earlier[root])
		if errors.Is(err, tree.ErrTooMany) && !c.afterCommand {
			c.crowded = append(c.crowded, root)
			continue
		}
		if errors.Is(err, tree.ErrTooMany) {
			// The command has made them, and what it did to the rest must still be found.
			unbounded := scanner
			unbounded.MaxNodes = 0
			top, err = unbounded.Scan(ctx, root, earlier[root])
		}
		if err != nil {
			return nil, err
		}
		now[root] = top
		c.changed[root] = top != earlier[root]
		if !c.skipsUnchanged {
			c.replaced += sizeOf(earlier[root])
		}
		unread = c.collect(unread, file{root: root, path: root, Node: top, earlier: earlier[root]})
	}
	c.replaced -= c.kept
	return now, c.store(ctx, c.affordable(unread, now))
}

// leavesOut is a tree.Scanner's LeaveOut. A marker counts for nothing in a directory that was covered
// when a command put it there, even under another name.
func (c *capture) leavesOut(dir *tree.Node, names []string, earlier *tree.Node) bool {
	if names == nil {
		return slices.Contains(defaults.RemadeDirs, dir.Name)
	}
	return slices.ContainsFunc(defaults.RemadeMarkers, func(marker string) bool {
		if _, isMarked := slices.BinarySearch(names, marker); !isMarked {
			return false
		}
		if !earlier.Is(tree.Directory) {
			return !c.afterCommand || !c.coveredDirs()[dir.Inode]
		}
		return earlier.LeftOut || !c.afterCommand && earlier.Child(marker) == nil
	})
}

// coveredDirs returns the inodes of the directories whose content the scans have.
func (s scans) coveredDirs() map[uint64]bool {
	inodes := map[uint64]bool{}
	for root, top := range s {
		top.Walk(root, func(_ string, n *tree.Node) {
			if len(n.Children) > 0 && n.Inode != 0 {
				inodes[n.Inode] = true
			}
		})
	}
	return inodes
}

func sizeOf(n *tree.Node) (size int64) {
	if n == nil {
		return 0
	}
	if !n.Hash.IsZero() {
		return n.Size
	}
	for _, child := range n.Children {
		size += sizeOf(child)
	}
	return size
}

// collect appends the files at and beneath f that have no hash, and counts the others as kept.
func (c *capture) collect(unread []file, f file) []file {
	if c.skipsUnchanged && f.Node == f.earlier {
		return unread
	}
	if f.Is(tree.File) && f.Hash.IsZero() {
		return append(unread, f)
	}
	if f.Is(tree.File) {
		c.kept += f.Size
	}
	if !f.Is(tree.Directory) {
		return unread
	}
	for _, child := range f.Children {
		if !child.Hash.IsZero() {
			c.kept += child.Size
			continue
		}
		path := tree.Join(f.path, child.Name)
		unread = c.collect(unread, file{root: f.root, path: path, Node: child, earlier: f.earlier.Child(child.Name)})
	}
	return unread
}

// affordable returns, sorted by path, as many of the smallest files as the bounds allow, and those that are needed.
func (c *capture) affordable(unread []file, now scans) (chosen []file) {
	if len(unread) == 0 {
		return nil
	}
	room := c.MaxSize - c.kept
	disk := room + int64(len(unread))*blockSize
	if free, total, err := diskSpace(string(c.Store)); err == nil {
		disk = free - min(max(total/reserveShare, minReserve), maxReserve)
	}
	needed := sync.OnceValue(func() func(string) bool { return c.needs(now) })
	isNeeded := func(f file) bool { return c.needs != nil && f.Size <= maxNeeded && needed()(f.path) }
	if c.Unlogged {
		return slices.DeleteFunc(unread, func(f file) bool { return !isNeeded(f) })
	}
	slices.SortFunc(unread, func(a, b file) int { return cmp.Compare(a.Size, b.Size) })
	for _, f := range unread {
		isHuge := f.Size > c.MaxSize/largestShare && !strings.HasSuffix(f.path, ".pack")
		if (isHuge || f.Size > room || f.Size+blockSize > disk) && !isNeeded(f) {
			c.missed = append(c.missed, f)
			continue
		}
		room -= f.Size
		disk -= f.Size + blockSize
		chosen = append(chosen, f)
	}
	slices.SortFunc(chosen, func(a, b file) int { return strings.Compare(a.path, b.path) })
	return chosen
}

// store reads files side by side, and gives their Nodes their hashes. One that cannot be read is missed.
func (c *capture) store(ctx context.Context, files []file) error {
	var total int64
	for _, f := range files {
		total += f.Size + blockSize
	}
	var next, done atomic.Int64
	var workers sync.WaitGroup
	const batch = 16
	for range min(runtime.GOMAXPROCS(0), 8, len(files)/batch+1) {
		workers.Go(func() {
			var cursor tree.Cursor
			defer cursor.Close()
			for start := next.Add(batch) - batch; start < int64(len(files)); start = next.Add(batch) - batch {
				for _, f := range files[start:min(start+batch, int64(len(files)))] {
					if ctx.Err() != nil {
						return
					}
					stored := done.Add(f.Size + blockSize)
					c.storeOne(&cursor, f)
					if c.progress != nil {
						c.progress(stored, total)
					}
				}
			}
		})
	}
	workers.Wait()
	for _, f := range files {
		if f.Hash.IsZero() {
			c.missed = append(c.missed, f)
			continue
		}
		c.changed[f.root] = true
		c.kept += f.Size
		if f.earlier != nil && f.earlier != f.Node && f.earlier.Hash == f.Hash {
			c.replaced -= f.Size
		}
	}
	return ctx.Err()
}

// addFile stores a file's content. That of an empty one is known even if it cannot be read.
func (c *capture) addFile(cursor *tree.Cursor, f file) (tree.Hash, int64, error) {
	if f.Size == 0 {
		hash, err := c.addBytes(nil)
		return hash, 0, err
	}
	dir, err := cursor.Parent(f.path)
	if err != nil {
		return tree.Hash{}, 0, err
	}
	source, info, err := tree.OpenFile(dir, filepath.Base(f.path))
	if err != nil {
		return tree.Hash{}, 0, err
	}
	defer source.Close()
	// A file that has grown much since the scan would break the bounds.
	if info.Size() > 2*f.Size+largeFile {
		f.Racy = true
		return tree.Hash{}, 0, errNotKept
	}
	return c.add(source, info.Size())
}

func (c *capture) storeOne(cursor *tree.Cursor, f file) {
	hash, size, err := c.addFile(cursor, f)
	if err != nil {
		return
	}
	f.Racy = f.Racy || size != f.Size
	f.Hash, f.Size = hash, size
	f.MadeInside = c.afterCommand
	if f.earlier != nil && f.earlier.Hash == hash {
		f.MadeInside = f.earlier.MadeInside
	}
}

// loadLatest returns the last scan of each root that has one. A damaged one only costs reading the files again.
func (s Store) loadLatest(scope Scope) (latest scans, stale map[string]bool) {
	latest, stale = scans{}, map[string]bool{}
	for _, stored := range scope.Roots {
		root := string(stored)
		top, rebooted, err := loadScan(s.scanPath(root))
		latest[root] = top
		stale[root] = err != nil || rebooted
		if rebooted {
			top.Walk(root, func(_ string, n *tree.Node) {
				if !n.Hash.IsZero() && !s.has(n.Hash, n.Size) {
					n.Hash = tree.Hash{}
				}
			})
		}
	}
	return latest, stale
}

// saveLatest saves the scans that have changed, and marks the others as in use.
func (s Store) saveLatest(now scans, changed ...map[string]bool) error {
	for root, top := range now {
		if !slices.ContainsFunc(changed, func(roots map[string]bool) bool { return roots[root] }) {
			err := os.Chtimes(s.scanPath(root), time.Time{}, time.Now())
			if !errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		if err := saveScan(s.scanPath(root), top); err != nil {
			return err
		}
	}
	return nil
}
