package filewatch

import (
	"os"

	"golang.org/x/sys/unix"
)

// DirEvents is a set of changes to the entries of a directory.
type DirEvents uint32

// The values are those of linux/fcntl.h. A rename counts as a deletion and a creation.
const (
	Modified DirEvents = 0x2
	Created  DirEvents = 0x4
	Deleted  DirEvents = 0x8

	multishot DirEvents = 0x80000000
)

// SignalOn has the kernel send this process SIGIO at each of events in a directory, until its
// descriptor is closed. It uses dnotify, which costs no inotify instance and is quick to close.
// A kernel without dnotify gives EINVAL.
func SignalOn(dirFD int, events DirEvents) error {
	// By default the signal goes to the calling thread, and is lost once that ends.
	if _, err := unix.FcntlInt(uintptr(dirFD), unix.F_SETOWN, os.Getpid()); err != nil {
		return err
	}
	_, err := unix.FcntlInt(uintptr(dirFD), unix.F_NOTIFY, int(events|multishot))
	return err
}
