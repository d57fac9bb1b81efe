package notify

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Memory reads the memory of a call's target, until the Observer returns. What it reads is not
// to be trusted: another thread may change it before the kernel looks.
type Memory struct {
	call   Call
	buffer [unix.PathMax]byte
}

// Read returns up to size bytes, and at most PATH_MAX, which are valid until the next read.
// It stops short at a page that is not mapped, and fails only if it could read nothing.
// The error matches os.ErrPermission if this process may not read the target.
func (m *Memory) Read(address uint64, size int) ([]byte, error) {
	data := m.buffer[:min(size, len(m.buffer))]
	local := unix.Iovec{Base: &m.buffer[0]}
	local.SetLen(len(data))
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(data)}
	n, err := unix.ProcessVMReadv(m.call.PID, []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		// The supervisor may itself be under a filter that refuses the call.
		n, err = m.readFromProc(data, address)
	}
	if n <= 0 {
		return nil, err
	}
	return data[:n], nil
}

func (m *Memory) readFromProc(data []byte, address uint64) (int, error) {
	file, err := os.Open(m.call.ProcPath("mem"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(data, int64(address))
}

// ReadString returns a string that ends in a NUL within PATH_MAX bytes.
func (m *Memory) ReadString(address uint64) (string, error) {
	const usualSize = 256 // Most paths are short, and a short read is faster.
	for _, size := range []int{usualSize, unix.PathMax} {
		data, err := m.Read(address, size)
		if err != nil {
			return "", err
		}
		if text, _, ended := bytes.Cut(data, []byte{0}); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}
