package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/inspect"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/named/daemon"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/server"
)

func controlCommand(logs *ui.LogOptions) *cli.Command {
	var fds string
	return &cli.Command{
		Name:      "control",
		Category:  agentsCategory,
		Usage:     "speak the control protocol on stdio, for a program that embeds cordon",
		UsageText: "cordon control [--fds IN,OUT]",
		Description: "Each message is a line of JSON. One cordon has one sandbox: a fresh one for a single `run`,\n" +
			"or the one that `open` makes. The end of the input ends it.",
		HideHelpCommand: true,
		Flags: append([]cli.Flag{
			flags.Value("fds", "speak on the descriptors `IN,OUT`, and give the command cordon's own streams",
				flags.Store(&fds)),
		}, logs.Flags()...),
		OnUsageError: flags.OnUsageError,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("control takes no command; its client sends that")
			}
			if err := logs.Apply(); err != nil {
				return err
			}
			if fds != "" {
				return serveOnDescriptors(fds)
			}
			return serveOnStdio()
		},
	}
}

// A controlProcess is the life of `cordon control`, which ends with its one sandbox.
type controlProcess struct {
	conn *control.Conn
	// used says that the client has asked for that sandbox.
	used bool
	// over is closed when the process is to exit.
	over chan struct{}
	end  func()
}

func newControlProcess(in, out *os.File) *controlProcess {
	s := &controlProcess{conn: control.NewPipeConn(in, out), over: make(chan struct{})}
	s.end = sync.OnceFunc(func() { close(s.over) })
	return s
}

func serveOnStdio() error {
	// These copies stay open when a sandbox detaches from the caller's streams.
	in, err := daemon.Keep(os.Stdin)
	if err != nil {
		return err
	}
	out, err := daemon.Keep(os.Stdout)
	if err != nil {
		return err
	}
	s := newControlProcess(in, out)
	s.serve(server.Server{
		Run: runAnywhere,
		Handlers: map[control.Kind]server.Handler{
			control.KindResolve: answerResolve,
			control.KindOpen:    s.open,
		},
	})
	return nil
}

func serveOnDescriptors(fds string) error {
	in, out, err := openDescriptors(fds)
	if err != nil {
		return fmt.Errorf("--fds: %w", err)
	}
	session := ui.NewSession()
	newControlProcess(in, out).serve(server.Server{
		Run:        session.Wrap(runAnywhere),
		OwnStreams: true,
	})
	return nil
}

// openDescriptors takes over two inherited descriptors, or on Windows two handles, given as "IN,OUT".
func openDescriptors(text string) (in, out *os.File, err error) {
	var inFD, outFD uintptr
	if _, err := fmt.Sscanf(text, "%d,%d", &inFD, &outFD); err != nil {
		return nil, nil, errors.New("it takes two descriptors, as in 3,4")
	}
	if in, err = takeDescriptor(inFD); err != nil {
		return nil, nil, err
	}
	out, err = takeDescriptor(outFD)
	return in, out, err
}

func (s *controlProcess) serve(srv server.Server) {
	srv.Admit = s.admit
	go func() {
		srv.Serve(s.conn)
		s.end()
	}()
	<-s.over
}

func (s *controlProcess) admit() (release func(), err error) {
	if s.used {
		return nil, control.BadRequest("one cordon has one sandbox; to run several commands, send open first")
	}
	s.used = true
	return s.end, nil
}

// runAnywhere runs a command in the sandbox that it names, or else in a fresh one.
func runAnywhere(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) error {
	if c.Request.Name == "" {
		return supervisor.RunOnce(ctx, c, rec)
	}
	dropHeadStart()
	return named.Enter(ctx, c, rec)
}

func answerResolve(m control.Message, reply server.Reply) error {
	var request control.Request
	if err := m.DecodeStrictly(&request); err != nil {
		return err
	}
	if request.File != "" {
		return control.BadRequest("resolve takes no file")
	}
	rec := supervisor.NewRecorder(nil)
	resolution, err := inspect.Resolve(request)
	if err == nil {
		reply(control.KindResolved, resolution)
	}
	reply(control.KindDone, rec.Finish(err))
	return nil
}

// open turns this process into the supervisor of a named sandbox, which takes over the connection.
func (s *controlProcess) open(m control.Message, _ server.Reply) error {
	var request control.Request
	if err := m.DecodeStrictly(&request); err != nil {
		return err
	}
	if request.Args != nil || request.Umask != nil || request.IgnoredSignals != nil || request.Terminal != nil ||
		request.Stdin || request.File != "" || request.Unconfined || request.OwnEnv != nil {
		return control.BadRequest(
			"open takes no args, file, umask, ignored_signals, terminal, stdin, unconfined or own")
	}
	if _, err := s.admit(); err != nil {
		return err
	}
	if request.Name == "" {
		request.Name = "sandbox-" + strings.ToLower(rand.Text()[:10])
	}
	serveNamed(request, named.Opener{Conn: s.conn, ID: m.ID})
	return server.ErrHijacked
}
