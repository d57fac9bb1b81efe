package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/named"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/report"
)

// A host is the supervisor of a named sandbox.
type host struct {
	Hosting
	site
	claim    *named.Claim
	listener *remote.Listener
	guards   *guards
	// built is the report of the set-up, which each command's starts from.
	built *report.Report
	umask int
	// ends takes the first reason to end.
	ends     chan string
	requests sync.WaitGroup
	// gone is closed once the sandbox is, and starved then says whether the limit on memory ended it.
	gone    chan struct{}
	starved bool

	mu            sync.Mutex
	running       int
	idle, resting *time.Timer
	// ending says why, once the sandbox takes no more requests.
	ending string
	// mourners wait for the end, which they asked for.
	mourners []*remote.Conn
}

// Host builds r's sandbox, and serves clients in it until it ends. The process
// should then exit, since that is what `down` waits for.
func (s *Supervisor) Host(ctx context.Context, r Request, asked Hosting) {
	h := &host{Hosting: asked, umask: currentUmask(), ends: make(chan string, 1), gone: make(chan struct{})}
	h.built = s.supervise(func() error { return s.open(ctx, h, r) })
	if h.guards == nil {
		if h.claim != nil {
			h.listener.Close()
			h.claim.Release("")
		}
		_ = h.Ready(h.built, nil) // there is nothing to end
		return
	}
	h.built.Outcome = report.Exited
	if h.Ready(h.built, &h.claim.Info) != nil {
		h.end("nobody waited for it to come up")
	}
	if h.IdleTimeout > 0 {
		h.idle = time.AfterFunc(h.IdleTimeout, func() { h.end(fmt.Sprintf("no command ran for %v", h.IdleTimeout)) })
	}
	h.resting = time.AfterFunc(0, h.rest)
	go h.listener.Serve(h.serve)
	h.close(s.awaitEnd(h))
}

// open leaves h without guards if it fails, or if a signal came first.
func (s *Supervisor) open(ctx context.Context, h *host, r Request) error {
	j, err := newJob(r)
	if err = cmp.Or(named.CheckName(h.Name), err, h.followOwner()); err != nil {
		return err
	}
	if j.host.StateDir() == "" && isInside() {
		return errInside
	}
	j.options.Named = true
	info := remote.Info{
		Name: h.Name, Started: time.Now().Truncate(time.Second), PID: os.Getpid(), Version: buildinfo.Version,
		OwnerPID: h.OwnerPID, IdleTimeoutSeconds: h.IdleTimeout.Seconds(), Net: j.policy.Net,
	}
	h.claim, err = named.Register{Folder: j.host.StateDir()}.Claim(info, func(dir *os.File) (_ remote.Address, err error) {
		if h.listener, err = remote.Listen(dir); err != nil {
			return remote.Address{}, err
		}
		return h.listener.Address, nil
	})
	if err != nil {
		return explainClosed(err)
	}
	if h.claim.Obituary != "" {
		s.notice(h.claim.Obituary + "; this is a new one")
	}
	if h.site, err = s.build(ctx, j); h.box == nil {
		return err
	}
	s.announce(h.site)
	h.claim.Info.Workspace, h.claim.Info.Backend = h.plan.Workspace, s.report.Backend
	if err = h.claim.Save(); err == nil {
		h.guards, err = newGuards(j, h.site, plan.Backend(s.report.Backend))
	}
	if err != nil {
		h.box.Close()
		seal(h.held, s.report)
	}
	return err
}

// followOwner ends the sandbox with its owner.
func (h *host) followOwner() error {
	if h.OwnerPID == 0 {
		return nil
	}
	fd, err := unix.PidfdOpen(h.OwnerPID, 0)
	isGone := func() bool { return errors.Is(unix.Kill(h.OwnerPID, 0), unix.ESRCH) }
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) || isGone() {
		return fmt.Errorf("--owner-pid: there is no process %d", h.OwnerPID)
	}
	go func() {
		// A container's filter may refuse pidfds.
		for err != nil && !isGone() {
			time.Sleep(time.Second)
		}
		for ready := 0; err == nil && ready <= 0; {
			ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		}
		h.end(fmt.Sprintf("its owner, process %d, ended", h.OwnerPID))
	}()
	return nil
}

func (h *host) end(reason string) {
	select {
	case h.ends <- reason:
	default:
	}
}

const (
	lostReason    = "its first process was killed"
	starvedReason = "the limit on memory killed its first process; --memory raises it"
)

func (s *Supervisor) awaitEnd(h *host) (reason string) {
	// From linux/fcntl.h. Where dnotify is missing, a lost record goes unnoticed.
	const dnDelete, dnMultishot = 0x8, 0x80000000
	removals, events := make(chan os.Signal, 1), uint32(dnDelete|dnMultishot)
	signal.Notify(removals, unix.SIGIO)
	_, _ = unix.FcntlInt(h.claim.Folder().Fd(), unix.F_SETOWN, os.Getpid())
	_, _ = unix.FcntlInt(h.claim.Folder().Fd(), unix.F_NOTIFY, int(events))
	for !h.claim.IsLost() {
		select {
		case <-removals:
		case reason := <-h.ends:
			return reason
		case <-h.box.Lost():
			return lostReason
		case received := <-s.signals:
			if number := received.(syscall.Signal); forwarded[number].fatal && !slices.Contains(s.Ignored, number) {
				return "its supervisor got " + unix.SignalName(number)
			}
		}
	}
	return "its record was removed"
}

// close gives the processes the time of a timeout to clean up.
func (h *host) close(reason string) {
	h.mu.Lock()
	h.ending = reason
	h.mu.Unlock()
	drained := h.box.SignalAll(unix.SIGTERM)
	h.box.SignalAll(sigCONT)
	select {
	case <-drained:
	case <-h.box.Lost():
	case <-time.After(grace):
	}
	ending := h.box.Close()
	if h.starved = reason == lostReason && ending.OOMKills > h.guards.knownKills(); h.starved {
		reason = starvedReason
	}
	close(h.gone)
	h.awaitRequests()
	result := report.New()
	result.Outcome, result.Notices = report.Exited, slices.Concat(h.router.close(), h.guards.close(), ending.Notices, seal(h.held, result))

	h.listener.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	var lastWord string
	if len(h.mourners) == 0 && (h.ending == lostReason || len(result.Notices) > 0) {
		lastWord = strings.Join(append([]string{cmp.Or(ending.Error, reason)}, result.Notices...), "; ")
	}
	if h.claim.Release(lastWord); h.ending == lostReason {
		result.Notices = append(result.Notices, fmt.Sprintf("the sandbox %s had ended: %s", h.Name, cmp.Or(ending.Error, reason)))
	}
	for _, conn := range h.mourners {
		_ = conn.Send(remote.Message{Done: result}) // it may have given up
	}
}

// awaitRequests gives up on a client that is stopped, and so does not take its report.
func (h *host) awaitRequests() {
	answered := make(chan struct{})
	go func() {
		h.requests.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(5 * grace):
	}
}
