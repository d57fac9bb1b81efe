package role

import (
	"strings"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/orphans"
)

// KeepRunning is for a wait on one of cordon's own processes. Until stop is called, it continues any of them
// that is stopped, and kills one that is stopped again and again. A wait that is short costs only a timer.
func KeepRunning() (stop func()) {
	const interval, maxContinues = 100 * time.Millisecond, 5
	isStoppedHelper := func(name string, stopped bool) bool { return stopped && strings.HasPrefix(name, "cordon:") }
	done := make(chan struct{})
	timer := time.AfterFunc(interval, func() {
		continues := map[int]int{}
		for {
			for _, pid := range orphans.Find(isStoppedHelper) {
				continues[pid]++
				signal := syscall.SIGCONT
				if continues[pid] > maxContinues {
					signal = syscall.SIGKILL
				}
				_ = syscall.Kill(pid, signal) // It may have ended.
			}
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
	}
}
