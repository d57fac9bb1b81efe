package state

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

var lockFlags = [...]uint32{
	Shared:    0,
	Exclusive: windows.LOCKFILE_EXCLUSIVE_LOCK,
	IfFree:    windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY,
}

// flock has only a shared lock to give on a directory: an open handle keeps that from being removed.
func flock(file *os.File, mode LockMode) error {
	if info, err := file.Stat(); err == nil && info.IsDir() {
		if mode == Shared {
			return nil
		}
		return errors.ErrUnsupported
	}
	// A lock keeps others from the bytes that it covers, so it covers one that no file has.
	beyond := &windows.Overlapped{OffsetHigh: 1 << 30}
	err := windows.LockFileEx(windows.Handle(file.Fd()), lockFlags[mode], 0, 1, 0, beyond)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrBusy
	}
	return os.NewSyscallError("LockFileEx", err)
}
