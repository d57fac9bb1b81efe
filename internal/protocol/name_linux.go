package protocol

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// NameProcess has ps and top show a role, in place of the descriptor's number
// that the process was started through. It must run on the main thread.
func NameProcess(role string) error {
	name, err := unix.BytePtrFromString(role)
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(name)), 0); errno != 0 {
		return errno
	}
	return nil
}
