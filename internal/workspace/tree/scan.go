package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// maxDepth bounds the directories that a scan holds open. One that lies deeper counts as Closed.
const maxDepth = 512

// ErrTooMany is the error of a scan that has seen more than its MaxNodes.
var ErrTooMany = errors.New("it has too many files")

// A Scanner describes a tree by looking at each file's Stamp. It reads no content.
type Scanner struct {
	// Skip, if set, names the directories and files that are not to be in the tree at all.
	Skip map[string]bool
	// LeaveOut, if set, is asked about each directory but the top, with its sorted entries and its earlier Node.
	// names is nil when it is asked before the directory is opened.
	LeaveOut func(dir *Node, names []string, earlier *Node) bool
	// MaxNodes is zero for no limit.
	MaxNodes int64
}

// A scan is one call of Scanner.Scan.
type scan struct {
	Scanner
	ctx context.Context
	// began is in nanoseconds since 1970.
	began int64
	count atomic.Int64
	// idle has a place for each further goroutine that may be started.
	idle chan struct{}
	// failure is the first error that is not a single file's own.
	failure atomic.Pointer[error]
}

// Scan returns the tree at a real path, or nil if nothing is there. Each Node of earlier that still holds is
// used again, with its Hash. So a tree that has not changed is earlier itself.
func (s Scanner) Scan(ctx context.Context, path string, earlier *Node) (*Node, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	run := &scan{Scanner: s, ctx: ctx, began: time.Now().UnixNano()}
	run.idle = make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)-1)
	n := NodeOf(info)
	run.markRacy(&n)
	var top *Node
	if n.Type == Directory {
		top = run.visitDir(path, n, earlier, 0, func() (*directory, error) { return openTop(path) })
	} else {
		top = keep(&n, earlier, func() (string, error) { return os.Readlink(path) })
	}
	if failure := run.failure.Load(); failure != nil {
		return nil, *failure
	}
	return top, nil
}

func (s *scan) markRacy(n *Node) {
	// A file system's clock ticks every few milliseconds, or else in whole seconds.
	tick := 20 * time.Millisecond
	if n.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	n.Racy = n.Changed > s.began-int64(tick)
}

// isCurrent reports whether earlier still describes the file that n does.
func isCurrent(earlier, n *Node) bool {
	return earlier != nil && !earlier.Racy && earlier.Stamp == n.Stamp && earlier.Type == n.Type &&
		earlier.Mode == n.Mode
}

// keep returns the Node of a file that is no directory.
func keep(n, earlier *Node, readLink func() (string, error)) *Node {
	if isCurrent(earlier, n) {
		return earlier
	}
	if n.Type == Link {
		target, err := readLink()
		if err != nil {
			return nil // It is gone.
		}
		n.Target = rawtext.String(target)
	}
	return new(*n)
}

func (s *scan) fail(err error) { s.failure.CompareAndSwap(nil, &err) }

// isShortage reports whether an error says nothing about its file. A tree without that file would be wrong.
func isShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

func (s *scan) visitDir(path string, n Node, earlier *Node, depth int, open func() (*directory, error)) *Node {
	leavesOut := func(names []string) bool {
		return depth > 0 && s.LeaveOut != nil && s.LeaveOut(&n, names, earlier)
	}
	if n.LeftOut = leavesOut(nil); n.LeftOut {
		return reuse(n, earlier)
	}
	dir, names, err := s.list(n, earlier, open)
	if err != nil || depth == maxDepth {
		if isShortage(err) {
			s.fail(err)
		}
		n.Closed = true
	}
	if dir != nil {
		defer dir.close()
	}
	n.LeftOut = !n.Closed && leavesOut(names)
	if !n.Closed && !n.LeftOut && s.admits(len(names)) {
		n.Children = s.visitEntries(dir, path, names, earlier, depth)
	}
	return reuse(n, earlier)
}

// list opens a directory, and returns its sorted names, which are never nil.
func (s *scan) list(n Node, earlier *Node, open func() (*directory, error)) (*directory, []string, error) {
	dir, err := open()
	if err != nil {
		return nil, nil, err
	}
	if hasChangeTime && isCurrent(earlier, &n) && earlier.isComplete() {
		names := make([]string, len(earlier.Children))
		for i, child := range earlier.Children {
			names[i] = child.Name
		}
		return dir, names, nil
	}
	names, err := dir.names()
	slices.Sort(names)
	return dir, names, err
}

// isComplete reports whether a directory's Children are all its entries. One with a skipped entry is kept Racy.
func (n *Node) isComplete() bool { return !n.LeftOut && !n.Closed }

// admits counts more nodes, and reports whether the scan goes on.
func (s *scan) admits(more int) bool {
	if count := s.count.Add(int64(more)); s.MaxNodes > 0 && count > s.MaxNodes {
		s.fail(ErrTooMany)
	}
	if err := s.ctx.Err(); err != nil {
		s.fail(err)
	}
	return s.failure.Load() == nil
}

func (s *scan) visitEntries(dir *directory, path string, names []string, earlier *Node, depth int) []*Node {
	children := make([]*Node, len(names))
	var workers sync.WaitGroup
	for i, name := range names {
		if len(s.Skip) > 0 && s.Skip[Join(path, name)] {
			continue
		}
		n, err := dir.describe(name)
		if err != nil {
			if isShortage(err) {
				s.fail(err)
			}
			continue
		}
		s.markRacy(&n)
		before := earlier.Child(name)
		if n.Type != Directory {
			children[i] = keep(&n, before, func() (string, error) { return dir.readLink(name) })
			continue
		}
		sub := new(n)
		visit := func() {
			open := func() (*directory, error) { return dir.open(sub) }
			children[i] = s.visitDir(Join(path, name), *sub, before, depth+1, open)
		}
		select {
		case s.idle <- struct{}{}:
			workers.Go(func() {
				visit()
				<-s.idle
			})
		default:
			visit()
		}
	}
	workers.Wait()
	return children
}

// reuse completes the Node of a directory, and returns earlier if that says the same.
func reuse(n Node, earlier *Node) *Node {
	all := len(n.Children)
	n.Children = slices.DeleteFunc(n.Children, func(child *Node) bool { return child == nil })
	// The next scan must list it again, since it may not skip the same entries.
	n.Racy = n.Racy || len(n.Children) < all
	if n.LeftOut {
		// What goes on in it is of no interest.
		n.Stamp, n.Racy = Stamp{Inode: n.Inode}, false
	}
	isSame := earlier.Is(Directory) && earlier.Stamp == n.Stamp && earlier.Mode == n.Mode && earlier.Racy == n.Racy &&
		earlier.LeftOut == n.LeftOut && earlier.Closed == n.Closed && slices.Equal(earlier.Children, n.Children)
	if isSame {
		return earlier
	}
	return new(n)
}
