//go:build cgo

package nsinit

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// A stream leads to its file on the host's own, writable mount, where a command
// could change its mode and times: Landlock covers neither. So a stream that can
// be opened again through the sandbox's mounts is swapped for that twin.

// A twin is the sandbox's own descriptor for the file behind a stream.
type twin struct{ host, own *os.File }

// shield returns the streams to give a command, and the twins among them.
func shield(streams []*os.File) (shielded []*os.File, twins []twin) {
	for _, stream := range streams {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(stream.Fd(), unix.F_GETFL, 0)
		if err != nil || unix.Fstat(int(stream.Fd()), &stat) != nil {
			shielded = append(shielded, stream)
			continue
		}
		if own := ownNull(&stat, flags&unix.O_ACCMODE); own != nil {
			stream = own
		} else if own := reopen(stream, &stat, flags&unix.O_ACCMODE); own != nil {
			// The request's files are closed once the command has started.
			if fd, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0); err == nil {
				twins = append(twins, twin{host: os.NewFile(uintptr(fd), "stream"), own: own})
				stream = own
			}
		}
		shielded = append(shielded, stream)
	}
	return shielded, twins
}

// memoryDevices is the major number of null, zero and random.
const memoryDevices, nullDevice = 1, 3

// nulls holds the sandbox's /dev/null by access mode. It has no state for commands to share.
var nulls = map[int]*os.File{}

// ownNull returns nil for any other stream.
func ownNull(stat *unix.Stat_t, mode int) *os.File {
	if stat.Mode&unix.S_IFMT != unix.S_IFCHR || stat.Rdev != unix.Mkdev(memoryDevices, nullDevice) {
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
	isInput, isDevice := kind == unix.S_IFREG && mode == unix.O_RDONLY, kind == unix.S_IFCHR && unix.Major(stat.Rdev) == memoryDevices
	if !isInput && !isDevice {
		return nil
	}
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", stream.Fd()))
	var named unix.Stat_t
	if err != nil || unix.Stat(path, &named) != nil || named.Dev != stat.Dev || named.Ino != stat.Ino {
		return nil
	}
	// A command may have put a FIFO there since, which must not hold this process up.
	fd, err := unix.Open(path, mode|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	if unix.Fstat(fd, &named) != nil || named.Dev != stat.Dev || named.Ino != stat.Ino || unix.SetNonblock(fd, false) != nil {
		unix.Close(fd)
		return nil
	}
	own := os.NewFile(uintptr(fd), path)
	copyOffset(own, stream)
	return own
}

// release leaves the caller's stream where the command stopped reading.
func (t twin) release() {
	copyOffset(t.host, t.own)
	t.host.Close()
	t.own.Close()
}

func copyOffset(to, from *os.File) {
	if offset, err := from.Seek(0, io.SeekCurrent); err == nil {
		_, _ = to.Seek(offset, io.SeekStart) // fails only where the first seek did
	}
}
