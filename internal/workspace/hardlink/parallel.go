package hardlink

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Work gets one more goroutine for every itemsPerWorker items, up to maxWorkers.
const (
	itemsPerWorker = 64
	maxWorkers     = 8
)

// inParallel calls do for each item. It stops at the first error, and when ctx ends.
func inParallel[T any](ctx context.Context, items []T, do func(T) error) error {
	errs := make([]error, min(1+len(items)/itemsPerWorker, runtime.GOMAXPROCS(0), maxWorkers))
	var next atomic.Int64
	work := func(worker int) {
		for errs[worker] == nil && ctx.Err() == nil {
			i := next.Add(1) - 1
			if i >= int64(len(items)) {
				return
			}
			errs[worker] = do(items[i])
		}
		next.Store(int64(len(items)))
	}
	var workers sync.WaitGroup
	for worker := 1; worker < len(errs); worker++ {
		workers.Go(func() { work(worker) })
	}
	work(0)
	workers.Wait()
	return cmp.Or(cmp.Or(errs...), ctx.Err())
}
