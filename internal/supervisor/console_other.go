//go:build !linux

package supervisor

import (
	"os"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
)

// A console is always nil here: only Linux gives a command a terminal of its own.
type console struct{}

func startOnConsole(box starter, command backend.Command) (backend.Process, *console, error) {
	process, err := box.Start(command)
	return process, nil, err
}

func (*console) attach()                                        {}
func (*console) retry() <-chan time.Time                        { return nil }
func (*console) resize() bool                                   { return false }
func (*console) wantsKeyboard(syscall.Signal) (wants, has bool) { return false, false }
func (*console) typedSuspend() bool                             { return false }
func (*console) typedInterrupt() bool                           { return false }
func (*console) suspend(syscall.Signal, bool, chan<- os.Signal) {}
func (*console) finish() *os.File                               { return nil }

// PassOnInterrupt has nothing to pass on: the user's terminal signals the whole job.
func (*Supervisor) PassOnInterrupt() {}
