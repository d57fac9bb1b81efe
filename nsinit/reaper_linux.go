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
	"github.com/cordon-sandbox/cordon/internal/cgroup"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/mediate/leftover"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/landlock"
)

// ReaperMain is Serve where there are no namespaces. This process is a subreaper on the host. Its main thread
// stays outside Landlock, so it can clean up even after a supervisor that was killed.
func ReaperMain() error {
	r := &reaper{conn: private.Inherited(), defaults: newCommandDefaults()}
	if err := setUpReaper(); err != nil {
		return r.conn.Answer(err)
	}
	orderly, err := serve(r.conn, r, r.defaults)
	orphans.End()
	r.end.Mark()
	r.removeCgroup()
	if !orderly && len(r.userTerminal.Files) == 1 {
		terminal.Rescue(r.userTerminal.Files[0], r.userTerminal.Terminal.Modes)
	}
	err = errors.Join(err, r.leftovers.RemoveAll())
	if r.scratchDir != "" {
		err = errors.Join(err, state.RemoveAll(r.scratchDir))
	}
	return err
}

func setUpReaper() error {
	if err := protectSelf(role.Reaper); err != nil {
		return err
	}
	if err := orphans.Adopt(); err != nil {
		return err
	}
	return closeOnExec()
}

// closeOnExec keeps from commands the descriptors that cordon's caller left open.
func closeOnExec() error {
	if err := unix.CloseRange(private.SocketFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err == nil {
		return nil
	}
	// That call needs Linux 5.11.
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd >= private.SocketFD {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// reaper is the confiner without namespaces. It restricts one thread, and starts commands from that.
type reaper struct {
	conn         *private.Conn
	restrictions *private.ConfineReaper
	defaults     *commandDefaults
	// cgroup holds the commands, if there are limits. They join it through procs.
	cgroup cgroup.Dirs
	procs  []*os.File
	// ruleset has no File if the commands are to run unconfined.
	ruleset landlock.Draft
	// thread is the restricted one, while it exists.
	thread lockedThread
	// scratchDir is the sandbox's private directory, to remove at the end.
	scratchDir string
	leftovers  leftover.Set
	// userTerminal is restored if the supervisor dies.
	userTerminal private.Message
	end          private.EndMarker
}

func (r *reaper) handle(m private.Message) error {
	switch {
	case m.Scratch != nil:
		r.scratchDir = string(m.Scratch.Path)
		return nil
	case m.Leftover != nil:
		r.leftovers.Apply(*m.Leftover)
		return nil
	case m.ConfineReaper != nil && r.restrictions == nil:
		// The cgroup comes first, since the seccomp filter would cut this process off from systemd.
		ready, err := r.makeCgroup(m.ConfineReaper)
		if err == nil {
			err = r.setRestrictions(m.ConfineReaper, m.Files)
		}
		// These fail if the supervisor is dead. Reading goes on, since its Scratch may still be in the socket.
		if err != nil {
			_ = r.conn.Answer(err)
		} else {
			_ = r.conn.Send(private.Message{Ready: ready})
		}
		return nil
	case m.MarkEnd != nil:
		r.end.Take(m)
		return nil
	case m.Terminal != nil:
		r.userTerminal.CloseFiles()
		r.userTerminal = m
		return nil
	case m.Down != nil:
		return errDone
	default:
		return errUnexpected
	}
}

// setRestrictions loads at once what applies to the whole process, and keeps the rest for restrictThread.
func (r *reaper) setRestrictions(restrictions *private.ConfineReaper, files []*os.File) error {
	if len(files) == 1 {
		r.ruleset = landlock.Draft{File: files[0], HandledFS: restrictions.HandledFS}
		if err := setNoNewPrivileges(); err != nil {
			return err
		}
		if len(restrictions.Listening) == 0 {
			if err := restrictions.Seccomp.Load(); err != nil {
				return err
			}
		}
	}
	r.restrictions = restrictions
	r.defaults.score = restrictions.OOMScore
	return nil
}

func setNoNewPrivileges() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }

func (r *reaper) prepare(streams []*os.File, _ bool) ([]*os.File, []reopenedFile, error) {
	if r.restrictions == nil {
		return nil, nil, errNoRestrictions
	}
	return streams, nil, nil
}

// startConfined uses a thread of its own. After a sandbox's only command that thread ends, which leaves no
// part of this process in the Landlock domain. In a named sandbox it stays, since commands can signal and
// connect to each other only within one domain.
func (r *reaper) startConfined(streams []*os.File, only bool, start func() (int, error)) (pid int, err error) {
	if r.ruleset.File == nil {
		return start()
	}
	if r.thread == nil {
		thread := newLockedThread()
		thread.run(func() { err = r.restrictThread(streams, only) })
		if err != nil {
			close(thread)
			return 0, err
		}
		r.thread = thread
	}
	r.thread.run(func() { pid, err = start() })
	if only {
		close(r.thread)
		r.thread = nil
	}
	return pid, err
}

// restrictThread confines the calling thread, and all that it starts.
func (r *reaper) restrictThread(streams []*os.File, only bool) error {
	if err := setNoNewPrivileges(); err != nil {
		return err
	}
	if !only {
		streams = nil // Later commands could open the first one's streams too.
		if err := role.NameProcess(role.Reaper); err != nil {
			return err
		}
		if err := loadServerProtection(true); err != nil {
			return err
		}
	}
	if err := r.ruleset.RestrictThread(streams...); err != nil {
		return err
	}
	if err := dropCapabilities(r.restrictions.ActAsOwner); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	if len(r.restrictions.Listening) == 0 {
		return nil // The plain filter was loaded by setRestrictions.
	}
	// Only this thread gets the listening filter, since the others must clean up after its listener has closed.
	return loadListening(r.conn, r.restrictions.Listening, r.restrictions.Seccomp)
}

// dropCapabilities acts on the calling thread. Under no_new_privs, no program that it starts gets more,
// not even as root. With actAsOwner, root keeps what it needs to work in another user's files.
func dropCapabilities(actAsOwner bool) error {
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var current, kept [2]unix.CapUserData
	if err := unix.Capget(header, &current[0]); err != nil {
		return err
	}
	if actAsOwner {
		needed := current[0].Permitted & (1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER)
		kept[0] = unix.CapUserData{Effective: needed, Permitted: needed}
	}
	return unix.Capset(header, &kept[0])
}

func (*reaper) signalAll(number syscall.Signal) { orphans.Signal(number) }

// A lockedThread runs jobs on one OS thread, which nothing else uses. Closing it ends the thread.
type lockedThread chan func()

func newLockedThread() lockedThread {
	jobs := make(lockedThread)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
		for job := range jobs {
			job()
		}
	}()
	return jobs
}

// run returns once job has.
func (t lockedThread) run(job func()) {
	done := make(chan struct{})
	t <- func() {
		defer close(done)
		job()
	}
	<-done
}
