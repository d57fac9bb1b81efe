//go:build cgo

package nsinit

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/orphans"
	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/landlock"
)

// Reap is Serve where there are no namespaces. This process is a subreaper that
// stays outside Landlock, and so can clean up also after a supervisor that was killed.
func Reap() error {
	r := &reaper{conn: private.Inherited()}
	if err := errors.Join(protect(role.Reaper), orphans.Adopt(), closeOnExec()); err != nil {
		return r.conn.Answer(err)
	}
	private.Warm()
	orderly, err := serve(r.conn, r)
	orphans.End()
	if !orderly && len(r.terminal.Files) == 1 {
		terminal.Rescue(r.terminal.Files[0], r.terminal.Terminal.Modes)
	}
	if r.scratch != "" {
		err = errors.Join(err, state.RemoveAll(r.scratch))
	}
	return err
}

// closeOnExec keeps from commands the descriptors that cordon's caller left open.
func closeOnExec() error {
	if unix.CloseRange(private.SocketFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) == nil {
		return nil
	}
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd >= private.SocketFD {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// reaper is the site without namespaces.
type reaper struct {
	conn    *private.Conn
	walls   *private.Bind
	rules   landlock.Draft
	scratch string
	// bound takes work to the thread that is within the walls.
	bound chan func()
	// terminal is the user's, to restore if the supervisor dies.
	terminal private.Message
}

func (r *reaper) handle(m private.Message) error {
	switch {
	case m.Scratch != nil:
		r.scratch = string(m.Scratch.Path)
		return nil
	case m.Bind != nil && r.walls == nil:
		// If the supervisor is dead, a Scratch of its may still wait to be read.
		_ = r.conn.Answer(r.accept(m.Bind, m.Files))
		return nil
	case m.Terminal != nil:
		r.terminal.CloseFiles()
		r.terminal = m
		return nil
	case m.Down != nil:
		return errDone
	default:
		return errUnexpected
	}
}

func (r *reaper) accept(walls *private.Bind, files []*os.File) error {
	if len(files) == 1 {
		r.rules = landlock.Draft{File: files[0], HandledFS: walls.HandledFS}
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil && len(walls.Watching) == 0 {
			err = walls.Seccomp.Load()
		}
		if err != nil {
			return err
		}
	}
	r.walls = walls
	return nil
}

func (r *reaper) admit(streams []*os.File, _ bool) ([]*os.File, []twin, error) {
	if r.walls == nil {
		return nil, nil, errNoWalls
	}
	return streams, nil, nil
}

// confined uses a thread of its own. For an only command it then ends, and leaves
// no part of this process in the Landlock domain. Else it stays, since commands
// can signal and connect to each other only from one domain.
func (r *reaper) confined(streams []*os.File, only bool, start func() (int, error)) (pid int, err error) {
	if r.rules.File == nil {
		return start()
	}
	if r.bound == nil {
		r.bound = make(chan func())
		go func(work <-chan func()) {
			runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
			for job := range work {
				job()
			}
		}(r.bound)
		r.onThread(func() { err = r.bind(streams, only) })
	}
	unbound := err != nil
	if !unbound {
		r.onThread(func() { pid, err = start() })
	}
	if only || unbound {
		close(r.bound)
		r.bound = nil
	}
	return pid, err
}

func (r *reaper) onThread(job func()) {
	done := make(chan struct{})
	r.bound <- func() {
		defer close(done)
		job()
	}
	<-done
}

func (r *reaper) bind(streams []*os.File, only bool) (err error) {
	if err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err == nil && !only {
		streams, err = nil, errors.Join(role.NameProcess(role.Reaper), shieldServer(true))
	}
	err = errors.Join(err, r.rules.RestrictThread(streams...), dropCapabilities(r.walls.StandIn))
	// On this thread alone, since the others must clean up after a listener's end.
	if err == nil && len(r.walls.Watching) > 0 {
		err = loadWatching(r.conn, r.walls.Watching, r.walls.Seccomp)
	}
	return err
}

// dropCapabilities acts on the calling thread. Under no_new_privs, no program
// that it starts gets more, not even root's.
func dropCapabilities(standIn bool) error {
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	err := unix.Capget(header, &held[0])
	if standIn {
		powers := held[0].Permitted & (1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER)
		kept[0] = unix.CapUserData{Effective: powers, Permitted: powers}
	}
	if err = errors.Join(err, unix.Capset(header, &kept[0])); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

func (*reaper) signalAll(number syscall.Signal) { orphans.Signal(number) }
