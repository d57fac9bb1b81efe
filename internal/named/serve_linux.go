package named

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/base/filewatch"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/server"
)

// releaseMemoryAfter is the pause after which a sandbox gives back the memory that it can.
const releaseMemoryAfter = 500 * time.Millisecond

var (
	errDied        = errors.New("its first process was killed")
	errOutOfMemory = errors.New("the limit on memory killed its first process; --memory raises it")
)

// A namedSandbox is the state of its supervisor.
type namedSandbox struct {
	name        string
	idleTimeout time.Duration
	instance    *supervisor.Instance
	claim       *claim
	service     *service
	listener    *control.Listener

	// life ends when the sandbox is to end. Its cause, the first that end was given, is the reason.
	life context.Context
	end  context.CancelCauseFunc
	// closed is closed once the Instance is. outOfMemory then says whether that limit killed it.
	closed      chan struct{}
	outOfMemory bool
	// requests are those that were admitted, and are not answered yet.
	requests sync.WaitGroup

	mu sync.Mutex
	// active counts the same requests. The timers run only while it is zero.
	active                 int
	idleTimer, memoryTimer *time.Timer
	// downWaiters have asked for the end, and get its report.
	downWaiters []server.Reply
}

// Serve opens r's sandbox, answers the opener, and serves clients until the sandbox ends, as it
// does with ctx. Unless r.Detach is set, the opener's connection is one of those clients, and its
// end ends the sandbox too. The process should exit afterwards, since `cordon down` waits for that.
func Serve(ctx context.Context, r control.Request, opener Opener) {
	s := &namedSandbox{name: r.Name, idleTimeout: time.Duration(r.IdleTimeout), closed: make(chan struct{})}
	s.life, s.end = context.WithCancelCause(context.Background())
	rec := supervisor.NewRecorder(nil)
	if err := s.open(ctx, r, rec); err != nil {
		_ = opener.answer(nil, rec.Finish(err)) // There is no sandbox to end.
		return
	}
	if err := opener.answer(&s.claim.info, rec.Finish(nil)); err != nil {
		s.end(errors.New("nobody waited for it to come up"))
	}
	s.memoryTimer = time.AfterFunc(0, s.instance.ReleaseMemory)
	if s.idleTimeout > 0 {
		idle := fmt.Errorf("no command ran for %v", s.idleTimeout)
		s.idleTimer = time.AfterFunc(s.idleTimeout, func() { s.end(idle) })
	}
	go s.listener.Serve(func(conn *control.Conn) {
		defer conn.Close()
		s.serveClient(conn)
	})
	if r.Detach {
		opener.Conn.Close()
	} else {
		go func() {
			s.serveClient(opener.Conn)
			s.end(errors.New("the program that opened it has gone"))
		}()
	}
	s.awaitEnd(ctx)
	s.close()
}

func (s *namedSandbox) open(ctx context.Context, r control.Request, rec *supervisor.Recorder) error {
	if err := s.register(r); err != nil {
		return err
	}
	if s.claim.earlier != nil {
		rec.Notice(notice.SandboxReplaced(*s.claim.earlier))
	}
	if err := s.openInstance(ctx, r, rec); err != nil {
		s.listener.Close()
		s.claim.release("")
		return err
	}
	return nil
}

// register takes the name, and makes the socket. Clients that connect wait until the sandbox is open.
func (s *namedSandbox) register(r control.Request) error {
	if err := checkName(r.Name); err != nil {
		return err
	}
	if err := followOwner(r.OwnerPID, s.end); err != nil {
		return err
	}
	registry := userRegistry()
	if registry.state == "" && supervisor.InSandbox() {
		return errInside
	}
	info := control.SandboxInfo{
		Name:               r.Name,
		Started:            time.Now().Truncate(time.Second),
		PID:                os.Getpid(),
		Version:            buildinfo.Version,
		OwnerPID:           r.OwnerPID,
		IdleTimeoutSeconds: s.idleTimeout.Seconds(),
		Tag:                r.Tag,
	}
	var err error
	s.claim, err = registry.claim(info, func(dir *os.File) (control.Address, error) {
		if s.listener, err = control.Listen(dir); err != nil {
			return control.Address{}, err
		}
		return s.listener.Address, nil
	})
	return explainInside(err)
}

func (s *namedSandbox) openInstance(ctx context.Context, r control.Request, rec *supervisor.Recorder) (err error) {
	if s.instance, err = supervisor.Open(ctx, r, rec); err != nil {
		return err
	}
	s.service = &service{instance: s.instance, claim: s.claim}
	err = s.service.save()
	if ctx.Err() != nil {
		err = supervisor.Interruption(ctx)
	}
	if err != nil {
		s.instance.Close(rec)
	}
	return err
}

// awaitEnd returns once s.life has ended.
func (s *namedSandbox) awaitEnd(ctx context.Context) {
	removals := watchRemovals(s.claim.dir)
	for s.life.Err() == nil {
		if s.claim.isLost() {
			s.end(errors.New("its record was removed"))
		}
		select {
		case <-removals:
		case <-s.life.Done():
		case <-s.instance.Done():
			s.end(errDied)
		case <-ctx.Done():
			s.end(fmt.Errorf("its supervisor got %s", unix.SignalName(supervisor.Interruption(ctx).Signal)))
		}
	}
}

// watchRemovals yields when an entry of dir is removed. Where dnotify is missing, it never does.
func watchRemovals(dir *os.File) <-chan os.Signal {
	removals := make(chan os.Signal, 1)
	signal.Notify(removals, unix.SIGIO)
	_ = filewatch.SignalOn(int(dir.Fd()), filewatch.Deleted)
	return removals
}

// close ends the sandbox, frees its name, and reports to those who asked for the end. If nobody
// did, whatever there is to say is left in the registry.
func (s *namedSandbox) close() {
	// No request is admitted once life has ended. Taking the lock waits out one that is being admitted.
	s.mu.Lock()
	died := errors.Is(context.Cause(s.life), errDied)
	s.mu.Unlock()

	rec := supervisor.NewRecorder(nil)
	ending := s.instance.Close(rec)
	s.outOfMemory = died && ending.OOMKill
	close(s.closed)
	server.Flush(s.requests.Wait)
	s.listener.Close()

	s.mu.Lock()
	defer s.mu.Unlock()
	reason := cmp.Or(ending.Err, s.exitReason()).Error()
	var stored string
	if len(s.downWaiters) == 0 && (died || len(rec.Notices) > 0) {
		stored = strings.Join(append([]string{reason}, rec.Notices...), "; ")
	}
	s.claim.release(stored)
	if died {
		rec.Notice(notice.EndedBeforeDown(s.name, reason))
	}
	result := rec.Finish(nil)
	var replies []<-chan struct{}
	for _, reply := range s.downWaiters {
		replies = append(replies, reply(control.KindDone, result))
	}
	server.Flush(func() {
		for _, sent := range replies {
			<-sent
		}
	})
}

// exitReason may be called once s.closed is closed.
func (s *namedSandbox) exitReason() error {
	if s.outOfMemory {
		return errOutOfMemory
	}
	return context.Cause(s.life)
}
