//go:build cgo

package nsinit

import (
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

// prepareForLimit starts now all the threads that this process will ever need, since Go aborts when it
// cannot start one and a fork bomb leaves no room. Where no cgroup enforces the limit, it sets an rlimit.
func prepareForLimit(restrictions *private.Confine) error {
	if err := setThreadCount(private.InitThreads); err != nil {
		return err
	}
	if !restrictions.ByRlimit {
		return nil
	}
	// The count is per user namespace, and this one holds just the sandbox.
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit); err != nil {
		return err
	}
	most := uint64(restrictions.Pids + private.InitThreads)
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: min(limit.Cur, most), Max: min(limit.Max, most)})
}

// setThreadCount returns once this process has exactly count threads. One more
// would be one process less for the command.
func setThreadCount(count int) error {
	spares := 1
	for {
		threads, err := os.ReadDir("/proc/self/task")
		switch {
		case err != nil || len(threads) == count:
			return err
		case len(threads) < count:
			occupyThreads(spares)
			spares++
		default:
			// A thread ends with a goroutine that is locked to it.
			go runtime.LockOSThread()
			time.Sleep(time.Millisecond)
			spares = 1
		}
	}
}

// occupyThreads makes Go run count threads at once. It keeps them as spares afterwards.
func occupyThreads(count int) {
	var held, done sync.WaitGroup
	held.Add(count)
	for range count {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			held.Done()
			held.Wait()
		})
	}
	done.Wait()
}
