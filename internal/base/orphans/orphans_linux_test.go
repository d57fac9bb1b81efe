package orphans

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// As in the reaper, no goroutine but the first gets the main thread, which Go never ends.
func init() { runtime.LockOSThread() }

// duringHandovers calls check again and again, each time with one child whose
// forking thread ends at about that moment.
func duringHandovers(t *testing.T, check func(child int) (failure string)) {
	t.Helper()
	sleep, err := exec.LookPath("sleep")
	if err != nil {
		t.Fatal(err)
	}
	for round := range 400 {
		var child int
		forked, begun := make(chan error), make(chan struct{})
		go func() {
			runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
			var err error
			child, err = syscall.ForkExec(sleep, []string{"sleep", "1000"}, nil)
			forked <- err
			<-begun
			for began, stay := time.Now(), rand.N(300*time.Microsecond); time.Since(began) < stay; {
				continue
			}
		}()
		if err := <-forked; err != nil {
			t.Fatal(err)
		}
		close(begun)
		failure := check(child)
		if hasChildren() {
			_ = unix.Kill(child, unix.SIGKILL) // It is not reaped yet, so these cannot fail.
			_, _ = unix.Wait4(child, nil, 0, nil)
		}
		if failure != "" {
			t.Fatalf("in round %d, %s", round, failure)
		}
	}
}

func TestEndLeavesNoChildOfAThreadThatEnds(t *testing.T) {
	duringHandovers(t, func(int) string {
		End()
		if hasChildren() {
			return "the child is left"
		}
		return ""
	})
}

func TestTheChildOfAThreadThatEndsIsListedOnce(t *testing.T) {
	duringHandovers(t, func(child int) string {
		table := openTable()
		if found := table.children(table.self); len(found) != 1 || table.pid(found[0]) != child {
			return fmt.Sprintf("found %v, want %d", found, child)
		}
		return ""
	})
}
