// Package foreground runs a command in this process's place, as a shell expects: the command
// takes over the standard streams and the terminal, and gets the signals that cordon is sent.
package foreground

import (
	"cmp"
	"context"
	"os"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/network/ask"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

// slowStart is how long a signal waits for a command that is being started, before it ends the run.
const slowStart = time.Second

// A Session runs one command.
type Session struct {
	// Ignored lists the signals that were ignored when this process started.
	Ignored []syscall.Signal
	// ShareTerminal gives the command the user's terminal as it is, in place of a pseudo-terminal
	// of its own. The command is in another session, so it cannot type into that terminal.
	ShareTerminal bool
	// Say, if set, writes a line for the user.
	Say func(string)
	// Shows, if set, reports whether the user is to see a notice that comes while the command runs. It needs Say.
	Shows func(report.Notice) bool

	// notices is nil without Shows. overwritten holds those that a full-screen program may have drawn over.
	notices     chan report.Notice
	overwritten []report.Notice
	// waiting holds those that are to be shown once due yields.
	waiting []report.Notice
	due     <-chan time.Time
	// questions is nil unless the sandbox asks about hosts.
	questions <-chan *ask.Question
	signals   chan os.Signal
	// console is nil unless the command has a pseudo-terminal.
	console *console
	// passed holds the signals that were passed on to the command.
	passed map[syscall.Signal]bool
	// typedInterrupt says that the user typed Ctrl-C, which the rest of the shell's job never saw.
	typedInterrupt bool
}

// Wrap returns a Runner that is like run, except that it gives the command this process's
// streams, terminal, umask and signals.
func (s *Session) Wrap(run supervisor.Runner) supervisor.Runner {
	return func(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) error {
		logrus.Debug("step: read the command line")
		ignoreBrokenPipes()
		s.signals = make(chan os.Signal, 2*len(caught))
		s.passed = map[syscall.Signal]bool{}

		c.Streams = [3]*os.File{os.Stdin, os.Stdout, os.Stderr}
		c.Request.IgnoredSignals = s.Ignored
		c.Request.Umask = cmp.Or(c.Request.Umask, new(supervisor.Umask()))
		if err := supervisor.CheckStreams(c.Streams); err != nil {
			return err
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		setup := s.watchSetup(cancel)
		defer setup.stop()

		var user *userTerminal
		if !s.ShareTerminal {
			var err error
			if user, c.Request.Terminal, err = findTerminal(c.Streams); err != nil {
				return err
			}
		}
		if s.Shows != nil {
			s.notices = make(chan report.Notice, supervisor.MaxLiveNotices)
			c.Notices = s.notices
			defer s.sayRest()
		}
		started := c.Started
		c.Starting = setup.hold
		c.Asked = func(questions <-chan *ask.Question) { s.questions = questions }
		c.Started = func(job supervisor.Job) {
			setup.stop()
			releaseStreams()
			if started != nil {
				started(withoutTerminal{job})
			}
			if err := s.relayUntilExit(job, user); err != nil {
				rec.SetError(err)
				cancel(err)
			}
		}
		return run(ctx, c, rec)
	}
}

// withoutTerminal is a Job as a caller sees it whose terminal and stops the Session handles.
type withoutTerminal struct{ supervisor.Job }

func (withoutTerminal) Terminal() *os.File           { return nil }
func (withoutTerminal) Stops() <-chan syscall.Signal { return nil }

// relayUntilExit relays the terminal and the signals until the command has ended.
func (s *Session) relayUntilExit(job supervisor.Job, user *userTerminal) error {
	var err error
	if s.console, err = newConsole(job, user); err != nil {
		return err
	}
	var shown prompt
	for {
		questions, due, retry := s.questions, s.due, s.console.retry()
		if shown.question != nil {
			questions, due, retry = nil, nil, nil
		}
		select {
		case n := <-s.notices:
			s.postpone(n)
		case <-due:
			s.tellWaiting()
		case q := <-questions:
			s.tellWaiting() // After the answer, an earlier refusal would seem to follow from it.
			shown = s.ask(q)
		case line := <-shown.line:
			shown.end(ask.ParseAnswer(line))
		case <-shown.isOver:
			shown.end(ask.No)
		case received := <-s.signals:
			if received != sigWINCH {
				shown.end(ask.No)
			}
			s.forward(job, received.(syscall.Signal))
		case <-retry:
			s.console.takeKeyboard()
		case stop, running := <-job.Stops():
			shown.end(ask.No)
			if !running {
				s.typedInterrupt = s.console.finish()
				s.sayRest()
				return nil
			}
			s.followStop(job, stop)
		}
	}
}

func (s *Session) forward(job supervisor.Job, signal syscall.Signal) {
	if signal == sigWINCH && s.console.resize() {
		return
	}
	if signal == sigCONT {
		s.console.takeKeyboard()
	}
	s.passed[signal] = true
	job.Signal(signal)
}

// followStop stops cordon along with the command, so that the shell gets its prompt back.
func (s *Session) followStop(job supervisor.Job, stop syscall.Signal) {
	wantsKeyboard, hasKeyboard := s.console.offerKeyboard(stop)
	typed := s.console.typedSuspend()
	byUser := typed || s.passed[sigTSTP]
	// A command that stops itself must not stop the clock too, while its children go on.
	if hasKeyboard || !byUser && (job.Timed() || s.console == nil) {
		return
	}
	delete(s.passed, sigTSTP)
	s.console.suspend(stop, typed, s.signals)
	if !wantsKeyboard {
		job.Signal(sigCONT)
	}
}

// Interrupted reports whether the user typed Ctrl-C last, or a signal that asks for an end was passed on.
// The command may have caught that, and exited with any status.
func (s *Session) Interrupted() bool {
	return s.typedInterrupt ||
		s.passed[syscall.SIGINT] || s.passed[syscall.SIGQUIT] || s.passed[syscall.SIGTERM] || s.passed[syscall.SIGHUP]
}

// PassOnInterrupt ends this process by SIGINT if Ctrl-C on the user's terminal ended the command.
// A shell shows status 130 either way, but leaves a loop only for a process that the signal killed.
func (s *Session) PassOnInterrupt(result *report.Report) {
	byUser := s.typedInterrupt || s.passed[syscall.SIGINT]
	if s.console != nil && byUser && result.Signal == int(syscall.SIGINT) {
		dieOfInterrupt(s.typedInterrupt)
	}
}
