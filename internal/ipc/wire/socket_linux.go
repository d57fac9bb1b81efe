package wire

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxFiles is the kernel's limit for one write.
const maxFiles = 253

// A Socket is one end of a connection. Any goroutine may write, and one may read.
type Socket struct {
	file    *os.File
	raw     syscall.RawConn
	writing sync.Mutex
}

// New takes over a connected Unix stream socket, which may be blocking or not.
func New(file *os.File) *Socket {
	raw, _ := file.SyscallConn() // It fails only for a nil file.
	return &Socket{file: file, raw: raw}
}

// Descriptor returns a file's descriptor, or -1 if it is closed. Unlike Fd, it leaves the file non-blocking.
func Descriptor(file *os.File) int {
	fd := -1
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(own uintptr) { fd = int(own) })
	}
	return fd
}

// Descriptor returns the socket's descriptor, so that it can be polled.
func (s *Socket) Descriptor() int { return Descriptor(s.file) }

// WriteFiles sends all of data, with files attached to its first byte. Concurrent writes do not interleave.
func (s *Socket) WriteFiles(data []byte, files []*os.File) error {
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = Descriptor(file)
		}
		rights = unix.UnixRights(fds...)
		defer runtime.KeepAlive(files)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	var failure error
	err := s.raw.Write(func(fd uintptr) (done bool) {
		for len(data) > 0 {
			n, err := unix.SendmsgN(int(fd), data, rights, nil, unix.MSG_NOSIGNAL)
			switch {
			case err == nil:
				data = data[n:]
				rights = nil
			case errors.Is(err, unix.EAGAIN):
				return false
			case !errors.Is(err, unix.EINTR):
				failure = os.NewSyscallError("sendmsg", err)
				return true
			}
		}
		return true
	})
	return errors.Join(err, failure)
}

// ReadFiles is like Read, and also returns the files that were attached to those bytes.
// The caller closes them, even after an error.
func (s *Socket) ReadFiles(buffer []byte) (int, []*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	var n, controlSize, flags int
	var failure error
	err := s.raw.Read(func(fd uintptr) (done bool) {
		for {
			n, controlSize, flags, _, failure = unix.Recvmsg(int(fd), buffer, control, unix.MSG_CMSG_CLOEXEC)
			if !errors.Is(failure, unix.EINTR) {
				return !errors.Is(failure, unix.EAGAIN)
			}
		}
	})
	switch {
	case err != nil:
		return 0, nil, err
	case errors.Is(failure, unix.ECONNRESET):
		return 0, nil, ErrUnread
	case failure != nil:
		return 0, nil, os.NewSyscallError("recvmsg", failure)
	case n == 0:
		return 0, nil, io.EOF
	}
	files, err := parseFiles(control[:controlSize])
	if err == nil && flags&unix.MSG_CTRUNC != 0 {
		err = ErrLostFiles
	}
	return n, files, err
}

// ErrLostFiles is the error for a message whose descriptors this process had no room for.
var ErrLostFiles = errors.New("descriptors were lost on the way; is the limit on open files too low?")

func parseFiles(control []byte) ([]*os.File, error) {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil {
		return nil, err
	}
	var files []*os.File
	for _, message := range messages {
		fds, err := unix.ParseUnixRights(&message)
		if err != nil {
			return files, err
		}
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return files, nil
}

// Read implements io.Reader, for bytes that have no files attached.
func (s *Socket) Read(buffer []byte) (int, error) { return s.file.Read(buffer) }

// ReceiveFile reads one byte with one file attached, which is how libcontainer sends a terminal.
func (s *Socket) ReceiveFile() (*os.File, error) {
	_, files, err := s.ReadFiles(make([]byte, 1))
	if err == nil && len(files) != 1 {
		err = fmt.Errorf("got %d descriptors in place of one", len(files))
	}
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files[0], nil
}

// Hangup shuts the connection down in both directions, which wakes a reader.
func (s *Socket) Hangup() {
	// These fail only if the connection has ended already.
	_ = s.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
}

// Close frees the socket. If the socket is a blocking one, no other call may be under way.
func (s *Socket) Close() error { return s.file.Close() }
