package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	headerSize = 8
	// maxBody is above the largest argv and environment that Linux accepts, escaped.
	maxBody = 64 << 20
	// maxFiles is the kernel's limit.
	maxFiles = 253
)

// ErrUnread is the io.EOF of another end that went without reading all that it was sent.
var ErrUnread = fmt.Errorf("%w", io.EOF)

// A Socket is one end of a connection. Any goroutine may write; one may read.
type Socket struct {
	file    *os.File
	raw     syscall.RawConn
	version uint32
	writing sync.Mutex
}

// New takes over a connected Unix stream socket, blocking or not.
func New(file *os.File, version uint32) *Socket {
	raw, _ := file.SyscallConn() // it fails only for a nil file
	return &Socket{file: file, raw: raw, version: version}
}

// Descriptor returns a file's, and unlike Fd leaves its mode alone.
func Descriptor(file *os.File) (fd int) {
	fd = -1
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(own uintptr) { fd = int(own) }) // a closed file has none
	}
	return fd
}

// Descriptor returns the socket's, to be polled.
func (s *Socket) Descriptor() int { return Descriptor(s.file) }

// WriteFrame sends a body, and files with it.
func (s *Socket) WriteFrame(body []byte, files []*os.File) error {
	if len(body) > maxBody {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(body), maxBody)
	}
	frame := binary.BigEndian.AppendUint32(make([]byte, 0, headerSize+len(body)), s.version)
	frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(body))), body...)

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
		for len(frame) > 0 {
			switch n, err := unix.SendmsgN(int(fd), frame, rights, nil, unix.MSG_NOSIGNAL); {
			case err == nil:
				frame, rights = frame[n:], nil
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

// ReadFrame returns io.EOF once the other end is gone.
func (s *Socket) ReadFrame() (body []byte, files []*os.File, err error) {
	var header [headerSize]byte
	if files, err = s.readHeader(header[:]); err == nil {
		body, err = s.readBody(header[:])
	}
	if err != nil {
		CloseAll(files)
		return nil, nil, err
	}
	return body, files, nil
}

// ReceiveFile reads a descriptor that comes with no frame, as libcontainer
// sends a terminal.
func (s *Socket) ReceiveFile() (*os.File, error) {
	files, err := s.readHeader(make([]byte, 1))
	if err == nil && len(files) != 1 {
		err = fmt.Errorf("got %d descriptors in place of one", len(files))
	}
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files[0], nil
}

func (s *Socket) readHeader(header []byte) ([]*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	var n, controlSize, flags int
	var failure error
	err := s.raw.Read(func(fd uintptr) (done bool) {
		for failure = unix.EINTR; errors.Is(failure, unix.EINTR); {
			n, controlSize, flags, _, failure = unix.Recvmsg(int(fd), header, control, unix.MSG_CMSG_CLOEXEC)
		}
		return !errors.Is(failure, unix.EAGAIN)
	})
	switch {
	case err != nil:
		return nil, err
	case errors.Is(failure, unix.ECONNRESET):
		return nil, ErrUnread
	case failure == nil && n == 0:
		return nil, io.EOF
	case failure != nil:
		return nil, os.NewSyscallError("recvmsg", failure)
	}
	files, err := parseFiles(control[:controlSize])
	if err != nil {
		return files, err
	}
	if flags&unix.MSG_CTRUNC != 0 {
		return files, errors.New("descriptors were lost on the way; is the limit on open files too low?")
	}
	_, err = io.ReadFull(s.file, header[n:])
	return files, err
}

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

func (s *Socket) readBody(header []byte) ([]byte, error) {
	if version := binary.BigEndian.Uint32(header); version != s.version {
		return nil, fmt.Errorf("the other process speaks protocol %d and this one %d: they are different releases of cordon", version, s.version)
	}
	size := binary.BigEndian.Uint32(header[4:])
	if size > maxBody {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxBody)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(s.file, body)
	return body, err
}

// Hangup ends the conversation in both directions, which wakes a reader.
func (s *Socket) Hangup() {
	_ = s.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) }) // fails only if it has ended already
}

// Close frees the socket. If that blocks, no other call may be under way.
func (s *Socket) Close() error { return s.file.Close() }

// CloseAll closes the files that came with a frame.
func CloseAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}
