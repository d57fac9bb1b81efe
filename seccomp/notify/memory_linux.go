package notify

import (
	"bytes"
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Live reports whether the target still waits for the answer. Its id may otherwise be another thread's, so
// a handler asks after it has read the target's memory or opened its entries in /proc, and before it acts.
func (c Call) Live() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == 0
}

// Read returns up to size bytes of the target's memory. It stops short at a page that is not mapped, and
// fails only if it could read nothing. The error matches os.ErrPermission if this process may not read the target.
func (c Call) Read(address uint64, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	data := make([]byte, size)
	n, err := unix.ProcessVMReadv(c.PID, localVector(data), remoteVector(address, size), 0)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		// The supervisor may itself be under a filter that refuses the call.
		n, err = c.readFromProc(data, address)
	}
	if n <= 0 {
		return nil, err
	}
	return data[:n], nil
}

func localVector(data []byte) []unix.Iovec {
	vector := unix.Iovec{Base: &data[0]}
	vector.SetLen(len(data))
	return []unix.Iovec{vector}
}

func remoteVector(address uint64, size int) []unix.RemoteIovec {
	return []unix.RemoteIovec{{Base: uintptr(address), Len: size}}
}

func (c Call) readFromProc(data []byte, address uint64) (int, error) {
	file, err := os.Open(c.ProcPath("mem"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(data, int64(address))
}

// ReadFull is Read, but fails with EFAULT unless it gets all the bytes.
func (c Call) ReadFull(address uint64, size int) ([]byte, error) {
	data, err := c.Read(address, size)
	if err == nil && len(data) < size {
		return nil, unix.EFAULT
	}
	return data, err
}

// ReadString returns a string that ends in a NUL within PATH_MAX bytes.
func (c Call) ReadString(address uint64) (string, error) {
	const usualSize = 256 // Most paths are short, and a short read is faster.
	for _, size := range []int{usualSize, maxRead} {
		data, err := c.Read(address, size)
		if err != nil {
			return "", err
		}
		if text, _, ended := bytes.Cut(data, []byte{0}); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

// Write puts data in the target's memory, for a call that returns more than its value.
func (c Call) Write(address uint64, data []byte) error {
	// This descriptor stays with the process that it was opened for, which an id does not.
	file, err := os.OpenFile(c.ProcPath("mem"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if !c.Live() {
		return unix.ESRCH
	}
	if _, err := file.WriteAt(data, int64(address)); err != nil {
		return unix.EFAULT
	}
	return nil
}
