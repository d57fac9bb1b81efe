package named

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/server"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A singleRun is the sandbox of one command, as the registry lists it.
type singleRun struct {
	service
	listener *control.Listener
	// registered yields the outcome of register, which runs while the command starts. It is nil before that.
	registered chan error
	job        atomic.Pointer[supervisor.Job]
	kill       context.CancelCauseFunc
	// ended is closed once the Runner has returned.
	ended chan struct{}
}

// Reachable returns a Runner that is like run, which makes a fresh sandbox, except that `cordon status`,
// `allow` and `down` reach that sandbox. Where it cannot be listed, the command runs all the same.
func Reachable(run supervisor.Runner) supervisor.Runner {
	return func(ctx context.Context, c supervisor.Command, rec *supervisor.Recorder) error {
		s := &singleRun{ended: make(chan struct{})}
		ctx, s.kill = context.WithCancelCause(ctx)
		defer s.close()
		started := c.Started
		c.Opened = s.open
		c.Started = func(job supervisor.Job) {
			s.job.Store(&job)
			if started != nil {
				started(job)
			}
		}
		return run(ctx, c, rec)
	}
}

func (s *singleRun) open(in *supervisor.Instance) (name string) {
	r := userRegistry()
	if r.state == "" || supervisor.InSandbox() {
		return ""
	}
	s.instance = in
	s.claim = &claim{registry: r, info: control.SandboxInfo{
		Name:    singlePrefix + strconv.Itoa(os.Getpid()%10) + strings.ToLower(rand.Text()[:4]),
		Started: time.Now().Truncate(time.Second),
		PID:     os.Getpid(),
		Version: buildinfo.Version,
		Single:  true,
	}}
	name = s.claim.info.Name
	s.registered = make(chan error, 1)
	go func() { s.registered <- s.register() }()
	return name
}

// register takes no lock on the registry, or one stopped process would hold up every run.
func (s *singleRun) register() (err error) {
	c := s.claim
	// Another's sweep may take the directory before it is locked.
	const tries, pause = 5, 2 * time.Millisecond
	for range tries {
		if c.dir, err = state.LockNew(c.registry.dir(c.info.Name), state.IfFree); err == nil {
			break
		}
		time.Sleep(pause)
	}
	if err != nil {
		return err
	}
	if s.listener, err = control.Listen(c.dir); err == nil {
		c.info.Address = s.listener.Address
		err = s.save()
		go s.listener.Serve(s.serveClient)
	}
	c.registry.sweepSingles()
	return err
}

func (s *singleRun) serveClient(conn *control.Conn) {
	defer conn.Close()
	errSingle := control.BadRequest("this sandbox is that of one command; `cordon up` makes one for many")
	server.Server{
		Admit: func() (func(), error) { return nil, errSingle },
		Handlers: map[control.Kind]server.Handler{
			control.KindAllow: func(m control.Message, reply server.Reply) error {
				reply(control.KindDone, s.allow(m))
				return nil
			},
			control.KindStatus: s.status,
			control.KindDown:   s.down,
		},
	}.Serve(conn)
}

// down sends no report, since that is for whoever started the run. The client waits for the name's release.
func (s *singleRun) down(control.Message, server.Reply) error {
	if job := s.job.Load(); job != nil {
		(*job).Signal(syscall.SIGTERM)
	}
	select {
	case <-s.ended:
	case <-time.After(supervisor.Grace):
		s.kill(errors.New("`cordon down` ended it"))
	}
	return control.ErrEnded
}

func (s *singleRun) close() {
	s.kill(nil)
	close(s.ended)
	if s.registered == nil {
		return
	}
	if err := <-s.registered; err != nil {
		logrus.WithError(err).Debug("listing the run")
	}
	if s.listener != nil {
		s.listener.Close()
	}
	if dir := s.claim.dir; dir != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		os.RemoveAll(dir.Name())
		dir.Close()
	}
}
