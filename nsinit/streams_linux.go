//go:build cgo

package nsinit

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// A standard stream leads to its file through the host's writable mount, where a command could change
// the file's mode and times: Landlock covers neither. So a stream that can be opened again through the
// sandbox's own mounts is replaced by that.

// A reopenedFile is the supervisor's stream, and the sandbox's own descriptor for the same file.
type reopenedFile struct{ host, own *os.File }

// reopenStreams returns the streams to give a command, and those among them to release when it ends.
func reopenStreams(streams []*os.File) (replaced []*os.File, reopened []reopenedFile) {
	for _, stream := range streams {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(stream.Fd(), unix.F_GETFL, 0)
		if err != nil || unix.Fstat(int(stream.Fd()), &stat) != nil {
			replaced = append(replaced, stream)
			continue
		}
		mode := flags & unix.O_ACCMODE
		if null := ownNull(&stat, mode); null != nil {
			stream = null
		} else if own := reopen(stream, &stat, mode); own != nil {
			// The host's stream is duplicated, since a request's files are closed once its command has started.
			if fd, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0); err == nil {
				reopened = append(reopened, reopenedFile{host: os.NewFile(uintptr(fd), "stream"), own: own})
				stream = own
			}
		}
		replaced = append(replaced, stream)
	}
	return replaced, reopened
}

const (
	// memoryMajor is the major number of /dev/null, /dev/zero and /dev/random.
	memoryMajor = 1
	nullMinor   = 3
)

// nulls holds the sandbox's /dev/null by access mode. It has no state, so commands can share it.
var nulls = map[int]*os.File{}

// ownNull returns the sandbox's /dev/null if stat describes that device, and else nil.
func ownNull(stat *unix.Stat_t, mode int) *os.File {
	if stat.Mode&unix.S_IFMT != unix.S_IFCHR || stat.Rdev != unix.Mkdev(memoryMajor, nullMinor) {
		return nil
	}
	if nulls[mode] == nil {
		if fd, err := unix.Open(os.DevNull, mode|unix.O_CLOEXEC, 0); err == nil {
			nulls[mode] = os.NewFile(uintptr(fd), os.DevNull)
		}
	}
	return nulls[mode]
}

// reopen returns nil unless the stream is a read-only file, or a device such as
// /dev/zero, and the sandbox has the same one at the same path.
func reopen(stream *os.File, stat *unix.Stat_t, mode int) *os.File {
	kind := stat.Mode & unix.S_IFMT
	isInput := kind == unix.S_IFREG && mode == unix.O_RDONLY
	isDevice := kind == unix.S_IFCHR && unix.Major(stat.Rdev) == memoryMajor
	if !isInput && !isDevice {
		return nil
	}
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", stream.Fd()))
	if err != nil {
		return nil
	}
	var found unix.Stat_t
	isSameFile := func() bool { return found.Dev == stat.Dev && found.Ino == stat.Ino }
	if err := unix.Stat(path, &found); err != nil || !isSameFile() {
		return nil
	}
	// A command may have replaced the file since. So the open must not block on a FIFO, and is checked again.
	fd, err := unix.Open(path, mode|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	if unix.Fstat(fd, &found) != nil || !isSameFile() || unix.SetNonblock(fd, false) != nil {
		unix.Close(fd)
		return nil
	}
	own := os.NewFile(uintptr(fd), path)
	copyOffset(own, stream)
	return own
}

// release leaves the host's stream at the offset where the command stopped reading.
func (f reopenedFile) release() {
	copyOffset(f.host, f.own)
	f.host.Close()
	f.own.Close()
}

func copyOffset(to, from *os.File) {
	if offset, err := from.Seek(0, io.SeekCurrent); err == nil {
		_, _ = to.Seek(offset, io.SeekStart) // This fails only where the first seek did.
	}
}
