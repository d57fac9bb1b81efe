package hostfs

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func querySpelling(path string) (spelled string, known bool) {
	// Opening a device could have effects.
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return "", false
	}
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFDIR && kind != unix.S_IFREG {
		return "", false
	}
	fd, err := unix.Open(path, unix.O_EVTONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", false
	}
	defer unix.Close(fd)
	var buffer [unix.PathMax]byte
	_, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), unix.F_GETPATH, uintptr(unsafe.Pointer(&buffer)))
	return unix.ByteSliceToString(buffer[:]), errno == 0
}

func volumes() []string { return nil }
