package foreground

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/supervisor"
)

// catch has each signal that cordon handles sent to a channel.
func catch(signals chan<- os.Signal) {
	for _, number := range caught {
		signal.Notify(signals, number)
	}
}

// isFatal reports whether a signal ends a run that has no command to pass it on to.
func isFatal(received os.Signal, ignored []syscall.Signal) bool {
	number := received.(syscall.Signal)
	return !slices.Contains(harmless, number) && !slices.Contains(ignored, number)
}

// UntilSignal is for a process that runs no command in its own place. It returns a context
// that the first fatal signal cancels, with a supervisor.Interrupted as its cause.
func UntilSignal(ignored []syscall.Signal) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, len(caught))
	ignoreBrokenPipes()
	catch(signals)
	go func() {
		for received := range signals {
			if isFatal(received, ignored) {
				cancel(supervisor.Interrupted{Signal: received.(syscall.Signal)})
			}
		}
	}()
	return ctx
}

// A setupWatch cancels a run if a fatal signal comes before its command has started.
type setupWatch struct {
	// starting is unbuffered, so a send also shows that the signals are being caught.
	starting chan struct{}
	// stop ends the watch. It may be called more than once.
	stop func()
}

func (s *Session) watchSetup(cancel context.CancelCauseFunc) *setupWatch {
	stopped := make(chan struct{})
	w := &setupWatch{starting: make(chan struct{}), stop: sync.OnceFunc(func() { stopped <- struct{}{} })}
	go func() {
		// Catching a signal takes a round trip between threads, so it runs beside the set-up.
		catch(s.signals)
		signals := s.signals
		var slow <-chan time.Time
		for {
			select {
			case received := <-signals:
				if isFatal(received, s.Ignored) {
					cancel(supervisor.Interrupted{Signal: received.(syscall.Signal)})
				}
			case <-w.starting:
				signals, slow = nil, time.After(slowStart)
			case <-slow:
				signals = s.signals
			case <-stopped:
				return
			}
		}
	}()
	return w
}

// hold leaves further signals for the command, which may be running before cordon hears of it.
func (w *setupWatch) hold() { w.starting <- struct{}{} }
