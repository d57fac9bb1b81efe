package sockets

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/orphans"
)

// The supervisor's copy keeps a socket open, and close is not trapped. So it looks in /proc to learn whether a
// command still has one. A wrong answer can refuse a connection or a port, but never lets one out or in.

const (
	// sweepInterval is also how long a socket must have been missing, since it may be on its way between processes.
	sweepInterval = 250 * time.Millisecond
	minSweepAt    = 256
	// maxHeld leaves the supervisor descriptors for its other work.
	maxHeld = 8192
)

// A descriptor is one of a command's.
type descriptor struct{ thread, number int }

func (d descriptor) path() string { return fmt.Sprintf("/proc/%d/fd/%d", d.thread, d.number) }

// inode fails as a call on the descriptor would, or with EACCES if its process cannot be read.
func (d descriptor) inode() (inode, error) {
	link, err := os.Readlink(d.path())
	if errors.Is(err, unix.ENOENT) {
		return 0, unix.EBADF
	} else if err != nil {
		return 0, err
	}
	digits, isSocket := strings.CutPrefix(strings.TrimSuffix(link, "]"), "socket:[")
	number, err := strconv.ParseUint(digits, 10, 64)
	if !isSocket || err != nil {
		return 0, unix.ENOTSOCK
	}
	return inode(number), nil
}

// protocol returns the kernel's name for a socket's protocol, or "".
func (d descriptor) protocol() string {
	var name [32]byte
	_, _ = unix.Getxattr(d.path(), "system.sockprotoname", name[:]) // After a failure, the name is empty.
	return unix.ByteSliceToString(name[:])
}

func (d descriptor) isStream() bool {
	return slices.Contains([]string{"TCP", "TCPv6", "UNIX-STREAM"}, d.protocol())
}

// isWithHolder reports whether a socket is where it was last seen. A process that has since made itself
// unreadable is taken to have it still.
func (s *socket) isWithHolder() bool {
	if s.isSupervisors || s.isConnecting || len(s.relays) > 0 {
		return true
	}
	found, err := s.holder.inode()
	if !errors.Is(err, os.ErrPermission) {
		return found == s.inode
	}
	// One that has ended is unreadable too, and has no memory.
	sizes, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.holder.thread))
	return len(sizes) > 0 && sizes[0] != '0'
}

// isOpen reports whether anybody but the supervisor still has a socket.
func (n *Network) isOpen(s *socket) bool {
	if s.isWithHolder() {
		return true
	}
	n.search()
	return s.missingSince.IsZero()
}

// search looks at every descriptor in the sandbox, notes where each held socket is, and returns all the sockets.
func (n *Network) search() map[inode]descriptor {
	found := map[inode]descriptor{}
	for _, pid := range orphans.Find(func(string, bool) bool { return true }) {
		entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) // It may have ended.
		for _, entry := range entries {
			d := descriptor{thread: pid}
			d.number, _ = strconv.Atoi(entry.Name()) // Each name is a number.
			if socket, err := d.inode(); err == nil {
				found[socket] = d
			}
		}
	}
	for _, s := range n.held {
		switch holder, isFound := found[s.inode]; {
		case isFound:
			s.holder, s.missingSince = holder, time.Time{}
		case s.missingSince.IsZero() && !s.isWithHolder():
			s.missingSince = time.Now()
		}
	}
	return found
}

// releaseMissing releases the sockets that no search has found for a while.
func (n *Network) releaseMissing(grace time.Duration) {
	for _, s := range n.held {
		if !s.missingSince.IsZero() && time.Since(s.missingSince) >= grace && !s.isWithHolder() {
			n.release(s)
		}
	}
}

func (n *Network) scheduleSweep() {
	if n.sweeper == nil {
		n.sweeper = time.AfterFunc(sweepInterval, n.sweep)
	}
}

// sweep releases what the commands have closed, which resets the connections that they never accepted.
func (n *Network) sweep() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sweeper = nil
	for _, s := range n.held {
		if !s.isWithHolder() {
			n.search()
			n.releaseMissing(sweepInterval)
			break
		}
	}
	for _, s := range n.held {
		if !s.isSupervisors {
			n.scheduleSweep()
		}
	}
}

// makeRoom forgets what is closed, each time the records have doubled.
func (n *Network) makeRoom() error {
	count := func() int { return len(n.held) + len(n.names.byInode) + len(n.names.unclaimed) }
	if count() < n.sweepAt && len(n.held) < maxHeld {
		return nil
	}
	n.names.claim(0)
	open := n.search()
	n.releaseMissing(0)
	maps.DeleteFunc(n.names.byInode, func(socket inode, _ ends) bool {
		_, isOpen := open[socket]
		return !isOpen
	})
	n.sweepAt = minSweepAt + 2*count()
	if len(n.held) >= maxHeld {
		return unix.ENOBUFS
	}
	return nil
}
