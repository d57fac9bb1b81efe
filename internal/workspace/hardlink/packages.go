package hardlink

import (
	"context"
	"slices"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/plan"
)

// Packages separates the files in one sandbox's package directories, which are those called node_modules
// and the virtual environments. The zero value is ready to use.
type Packages struct {
	// Watch is for a sandbox that calls Separate before each of many commands. A call is then nearly free
	// if nothing has changed since the last. Close must follow.
	Watch bool

	mu   sync.Mutex
	plan *plan.Plan
	area *area
	// memo is nil until a scan has succeeded, and after one has failed.
	memo    *memo
	watcher watcher
}

// Separate does what the function of that name does, for the files of the package directories.
func (s *Packages) Separate(ctx context.Context, p *plan.Plan) (copied Copied, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p != s.plan {
		s.plan = p
		s.area = newArea(p)
	}
	roots := s.rootsToScan()
	if len(roots) == 0 {
		return Copied{}, nil
	}
	isCurrent := s.memo != nil && s.memo.areaKey == s.area.key
	if isCurrent && s.watcher.isQuiet() {
		return Copied{}, nil
	}
	if s.memo == nil {
		s.memo = loadMemo(p)
	}
	if !isCurrent {
		s.watcher.close()
	}
	if s.Watch {
		s.watcher.start()
	}
	copied, err = s.scanAndSeparate(ctx, roots)
	if err != nil {
		s.memo = nil
	}
	return copied, err
}

// rootsToScan leaves out the root that the Plan's own search has just covered, unless later changes matter too.
func (s *Packages) rootsToScan() []string {
	return slices.DeleteFunc(slices.Clone(s.area.roots), func(root string) bool {
		return !s.Watch && root == s.plan.WithoutPackages && !liesInPackages(root)
	})
}

func (s *Packages) scanAndSeparate(ctx context.Context, roots []string) (Copied, error) {
	s.memo.checkHolders(s.area, &s.watcher)
	files, visited, err := scan(ctx, s.area, roots, s.memo, &s.watcher)
	if err != nil {
		return Copied{}, err
	}
	copied, err := separate(ctx, s.area, s.memo, files)
	if err != nil {
		return copied, err
	}
	s.watcher.finish(visited)
	if len(files) > 0 {
		// The directories that hold the other names may be new, and are watched from here on.
		s.memo.watchHolders(&s.watcher)
	}
	return copied, nil
}

// Remember saves what lets a later sandbox of the workspace skip the directories that have not changed.
// The workspace's store must exist by now.
func (s *Packages) Remember() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memo != nil {
		s.memo.save()
	}
}

// Close stops the watching.
func (s *Packages) Close() { s.watcher.close() }
