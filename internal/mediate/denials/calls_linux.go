package denials

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// none stands for the directory argument of a call that starts at the working directory.
const none = -1

// A place is the indexes of a call's arguments that name a file.
type place struct{ dir, path int }

var first, second, firstAt = place{none, 0}, place{none, 1}, place{0, 1}

// judge records the denial that an observed call is about to meet, if any.
func (w *watcher) judge(name string) {
	args := w.call.args
	switch name {
	case "open":
		w.open(first, args[1])
	case "openat":
		w.open(firstAt, args[2])
	case "openat2":
		if how := w.read(args[2], 8); len(how) == 8 {
			w.open(firstAt, binary.NativeEndian.Uint64(how))
		}
	case "creat":
		w.open(first, unix.O_WRONLY|unix.O_CREAT)
	case "truncate", "truncate64":
		w.open(first, unix.O_WRONLY)
	case "execve":
		w.open(first, unix.O_RDONLY)
	case "execveat":
		w.open(firstAt, unix.O_RDONLY)
	case "mkdir", "mknod":
		w.create(w.locate(first, false))
	case "mkdirat", "mknodat":
		w.create(w.locate(firstAt, false))
	case "symlink", "link":
		w.create(w.locate(second, false))
	case "symlinkat":
		w.create(w.locate(place{1, 2}, false))
	case "linkat":
		w.create(w.locate(place{2, 3}, false))
	case "unlink", "rmdir":
		w.unlink(w.locate(first, false))
	case "unlinkat":
		w.unlink(w.locate(firstAt, false))
	case "rename":
		w.rename(w.locate(first, false), w.locate(second, false))
	case "renameat", "renameat2":
		w.rename(w.locate(firstAt, false), w.locate(place{2, 3}, false))
	default:
		w.judgeRarer(name)
	}
}

func (w *watcher) judgeRarer(name string) {
	switch args := w.call.args; name {
	case "chmod", "chown", "utime", "utimes", "setxattr", "removexattr":
		w.alter(w.locate(first, true))
	case "lchown", "lsetxattr", "lremovexattr":
		w.alter(w.locate(first, false))
	case "fchmodat", "futimesat":
		w.alter(w.locate(firstAt, true))
	case "fchmodat2", "utimensat":
		w.alter(w.locate(firstAt, args[3]&unix.AT_SYMLINK_NOFOLLOW == 0))
	case "fchownat":
		w.alter(w.locate(firstAt, args[4]&unix.AT_SYMLINK_NOFOLLOW == 0))
	case "connect":
		w.connect(w.readAddress(args[1], args[2]))
	case "sendto":
		w.connect(w.readAddress(args[4], args[5]))
	case "bind":
		w.bind(w.readAddress(args[1], args[2]))
	}
}
