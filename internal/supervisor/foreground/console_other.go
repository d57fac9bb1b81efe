//go:build !linux

package foreground

import (
	"os"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

// Only Linux gives a command a terminal of its own, so both of these are always nil here.
type (
	userTerminal struct{}
	console      struct{}
)

func findTerminal([3]*os.File) (*userTerminal, *terminal.Settings, error) { return nil, nil, nil }
func newConsole(supervisor.Job, *userTerminal) (*console, error)          { return nil, nil }
func dieOfInterrupt(bool)                                                 {}

func (*console) takeKeyboard()                                  {}
func (*console) retry() <-chan time.Time                        { return nil }
func (*console) resize() bool                                   { return false }
func (*console) offerKeyboard(syscall.Signal) (wants, has bool) { return false, false }
func (*console) typedSuspend() bool                             { return false }
func (*console) suspend(syscall.Signal, bool, chan<- os.Signal) {}
func (*console) finish() (typedInterrupt bool)                  { return false }
func (*console) prompt(_, _ string) (<-chan string, func())     { return nil, nil }
func (*console) interject(string) (written, mayBeLost bool)     { return false, false }
