package supervisor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/report"
)

// Enter is Run in a named sandbox. Of r's Policy, it takes the variables and the timeout.
func (s *Supervisor) Enter(ctx context.Context, name string, r Request) *report.Report {
	go remote.Warm()
	return s.supervise(func() error {
		_, stopWatching := s.cancelOnSignal(ctx)
		v, err := newVisit(name, r)
		if signal := stopWatching(); signal != 0 {
			s.report.EndBySignal(int(signal))
			return nil
		} else if err != nil {
			return err
		}
		defer v.conn.Close()
		return s.attendVisit(ctx, v, backend.Command{Ignored: s.Ignored, Streams: standardStreams()})
	})
}

func (s *Supervisor) attendVisit(ctx context.Context, v *visit, command backend.Command) error {
	// A signal waits for the command, unless the sandbox is slow to start that.
	var stopWatching func() syscall.Signal
	watching := make(chan struct{})
	slow := time.AfterFunc(time.Second, func() {
		defer close(watching)
		var setup context.Context
		setup, stopWatching = s.cancelOnSignal(ctx)
		unwatch, stop := context.AfterFunc(setup, v.conn.Hangup), stopWatching
		stopWatching = func() syscall.Signal {
			unwatch()
			return stop()
		}
	})
	_, console, err := startOnConsole(v, command)
	if !slow.Stop() {
		<-watching
		if signal := stopWatching(); signal != 0 {
			console.finish().Close()
			s.report.EndBySignal(int(signal))
			return nil
		}
	}
	if errors.Is(err, errRefused) {
		s.report = v.result
		s.Show(v.result)
		return nil
	} else if err != nil {
		return err
	}
	releaseStreams()
	if s.Started != nil {
		s.Started()
	}
	// The sandbox's supervisor keeps the time, and ends what must be ended.
	if s.wait(ctx, v, console, 0); ctx.Err() != nil {
		v.Signal(syscall.SIGKILL, private.ReachCommand)
	}
	for range v.events {
		continue
	}
	if master := console.finish(); master != nil {
		v.send(remote.Message{Discard: &struct{}{}, Files: []*os.File{master}})
		master.Close()
	}
	s.report = v.result
	s.Show(v.result)
	return nil
}

// A visit is a named sandbox, and a command in it, as a console sees them.
type visit struct {
	conn   *remote.Conn
	run    remote.Run
	master *os.File
	events chan backend.Event
	// result is set once events is closed, or Start has failed with errRefused.
	result *report.Report
}

var errRefused = errors.New("the sandbox did not start the command")

func newVisit(name string, r Request) (*visit, error) {
	door, err := findOwn(name)
	if err != nil {
		return nil, err
	}
	defer door.Close()
	if r.Env == nil {
		r.Env = plan.ExactEnviron()
	}
	v := &visit{events: make(chan backend.Event, 1), run: remote.Run{
		Args: rawtext.Convert[rawtext.String](r.Args), Env: rawtext.Convert[rawtext.String](r.Env), Dir: rawtext.String(r.Dir),
		Umask: new(currentUmask()), Timeout: time.Duration(r.Policy.Limits.Timeout),
	}}
	v.run.Adjust(r.Policy.Env)
	v.conn, err = door.Dial()
	return v, err
}

// Start takes from command just what the Request did not say.
func (v *visit) Start(command backend.Command) (backend.Process, error) {
	v.run.Terminal = (*terminal.Settings)(command.Terminal)
	for _, number := range command.Ignored {
		v.run.Ignored = append(v.run.Ignored, int(number))
	}
	answer := v.conn.Ask(remote.Message{Run: &v.run, Files: command.PassedStreams()})
	if answer.Started == nil {
		v.result = cmp.Or(answer.Done, remote.Lost())
		return nil, errRefused
	}
	v.master = append(answer.Files, nil)[0]
	go v.listen()
	return v, nil
}

func (v *visit) listen() {
	defer close(v.events)
	for v.result == nil {
		switch m, err := v.conn.Receive(); {
		case err != nil:
			v.result = remote.Lost()
		case m.Stopped != nil:
			v.events <- backend.Event{Kind: backend.Stopped, Code: *m.Stopped}
		default:
			v.result = m.Done
		}
	}
	if v.result.Signal != 0 {
		v.events <- backend.Event{Kind: backend.Killed, Code: v.result.Signal}
	} else {
		v.events <- backend.Event{Kind: backend.Exited, Code: v.result.ExitCode}
	}
}

func (v *visit) send(m remote.Message) {
	_ = v.conn.Send(m) // if the sandbox is gone, listen finds that out
}

// Signal leaves the reach to the sandbox's supervisor, which knows each signal's.
func (v *visit) Signal(signal syscall.Signal, reach private.Reach) {
	if reach != private.ReachAll {
		v.send(remote.Message{Signal: new(int(signal))})
	}
}

func (v *visit) RestoreOnDeath(tty *os.File, modes []byte) {
	v.send(remote.Message{Rescue: &terminal.Settings{Modes: modes}, Files: []*os.File{tty}})
}

func (v *visit) Foreground()                  { v.send(remote.Message{Foreground: &struct{}{}}) }
func (v *visit) Terminal() *os.File           { return v.master }
func (v *visit) Events() <-chan backend.Event { return v.events }
func (v *visit) Mark() uint64                 { return 0 }
func (v *visit) Release()                     {}
