package leftover

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/workspace/gitedit"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A Set holds Items. The zero value is empty, and any goroutine may use it.
type Set struct {
	mu    sync.Mutex
	items map[Item]bool
}

// Apply makes one Update.
func (s *Set) Apply(update Update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items == nil {
		s.items = map[Item]bool{}
	}
	s.items[update.Item] = true
	if update.IsGone {
		delete(s.items, update.Item)
	}
}

// RemoveAll removes the items from the host. No process of the sandbox may be left.
func (s *Set) RemoveAll() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for item := range s.items {
		err = errors.Join(err, item.Remove())
	}
	clear(s.items)
	return err
}

// Exists reports whether the entry at a File's or a Socket's path is still the sandbox's.
func (i Item) Exists() bool {
	var stat unix.Stat_t
	if err := unix.Lstat(string(i.Path), &stat); err != nil || int(stat.Uid) != unix.Geteuid() {
		return false
	}
	if i.Kind == Socket {
		// The bind may have failed, and a socket that is made much later is someone else's.
		const slack = 2
		made, _ := stat.Mtim.Unix()
		return stat.Mode&unix.S_IFMT == unix.S_IFSOCK && made <= int64(i.ID)+slack
	}
	return i.Kind == File && stat.Ino == i.ID
}

// Remove removes an item that is still there.
func (i Item) Remove() error {
	// An IPC object that is gone already gives an error, and no other is possible.
	switch i.Kind {
	case Memory:
		_, _, _ = unix.Syscall(unix.SYS_SHMCTL, uintptr(i.ID), unix.IPC_RMID, 0)
	case Semaphores:
		_, _, _ = unix.Syscall(unix.SYS_SEMCTL, uintptr(i.ID), 0, unix.IPC_RMID)
	case Queue:
		_, _, _ = unix.Syscall(unix.SYS_MSGCTL, uintptr(i.ID), unix.IPC_RMID, 0)
	case GitEdits:
		gitedit.Sweep(state.Dir(i.Path))
	case File, Socket:
		if i.Exists() {
			return state.RemoveAll(string(i.Path))
		}
	}
	return nil
}
