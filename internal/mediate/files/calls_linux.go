package files

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// calls maps each trapped call to the function that answers it.
var calls = map[string]func(*request) notify.Answer{
	"open":    func(r *request) notify.Answer { return r.openFile(plain(0), int(int32(r.arg(1))), r.arg(2)) },
	"openat":  func(r *request) notify.Answer { return r.openFile(at(0), int(int32(r.arg(2))), r.arg(3)) },
	"openat2": (*request).openat2,
	"creat": func(r *request) notify.Answer {
		return r.openFile(plain(0), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, r.arg(1))
	},
	"truncate":   func(r *request) notify.Answer { return r.truncate(plain(0), int64(r.arg(1))) },
	"execve":     func(r *request) notify.Answer { return r.execute(plain(0), follow) },
	"execveat":   func(r *request) notify.Answer { return r.execute(at(0), lookupOf(r.arg(4))) },
	"ioctl":      (*request).openPeer,
	"fstat":      func(r *request) notify.Answer { return r.statText(1) },
	"newfstatat": func(r *request) notify.Answer { return r.statText(2) },
	"statx":      (*request).statxText,
	"umask":      (*request).changeUmask,
	"bind":       (*request).bind,

	"mkdir":     func(r *request) notify.Answer { return r.mkdir(plain(0), uint32(r.arg(1))) },
	"mkdirat":   func(r *request) notify.Answer { return r.mkdir(at(0), uint32(r.arg(2))) },
	"mknod":     func(r *request) notify.Answer { return r.mknod(plain(0), uint32(r.arg(1))) },
	"mknodat":   func(r *request) notify.Answer { return r.mknod(at(0), uint32(r.arg(2))) },
	"symlink":   func(r *request) notify.Answer { return r.symlink(plain(1)) },
	"symlinkat": func(r *request) notify.Answer { return r.symlink(at(1)) },
	"link":      func(r *request) notify.Answer { return r.link(plain(0), plain(1), 0) },
	"linkat":    func(r *request) notify.Answer { return r.link(at(0), at(2), r.arg(4)) },
	"unlink":    func(r *request) notify.Answer { return r.remove(plain(0), 0) },
	"rmdir":     func(r *request) notify.Answer { return r.remove(plain(0), unix.AT_REMOVEDIR) },
	"unlinkat":  func(r *request) notify.Answer { return r.remove(at(0), int(int32(r.arg(2)))) },
	"rename":    func(r *request) notify.Answer { return r.rename(plain(0), plain(1), 0) },
	"renameat":  func(r *request) notify.Answer { return r.rename(at(0), at(2), 0) },
	"renameat2": func(r *request) notify.Answer { return r.rename(at(0), at(2), uint(uint32(r.arg(4)))) },

	"chmod":     func(r *request) notify.Answer { return r.chmod(r.named(plain(0), follow), 1) },
	"fchmod":    func(r *request) notify.Answer { return r.chmod(r.opened(), 1) },
	"fchmodat":  func(r *request) notify.Answer { return r.chmod(r.named(at(0), follow), 2) },
	"fchmodat2": func(r *request) notify.Answer { return r.chmod(r.named(at(0), lookupOf(r.arg(3))), 2) },
	"chown":     func(r *request) notify.Answer { return r.chown(r.named(plain(0), follow), 1) },
	"lchown":    func(r *request) notify.Answer { return r.chown(r.named(plain(0), noFollow), 1) },
	"fchown":    func(r *request) notify.Answer { return r.chown(r.opened(), 1) },
	"fchownat":  func(r *request) notify.Answer { return r.chown(r.named(at(0), lookupOf(r.arg(4))), 2) },

	"utime":     func(r *request) notify.Answer { return r.setTimes(r.named(plain(0), follow), 1, time.Second) },
	"utimes":    func(r *request) notify.Answer { return r.setTimes(r.named(plain(0), follow), 1, time.Microsecond) },
	"futimesat": func(r *request) notify.Answer { return r.setTimes(r.namedOrOpened(follow), 2, time.Microsecond) },
	"utimensat": func(r *request) notify.Answer {
		return r.setTimes(r.namedOrOpened(lookupOf(r.arg(3))), 2, time.Nanosecond)
	},

	"setxattr":     func(r *request) notify.Answer { return r.setAttribute(r.named(plain(0), follow)) },
	"lsetxattr":    func(r *request) notify.Answer { return r.setAttribute(r.named(plain(0), noFollow)) },
	"fsetxattr":    func(r *request) notify.Answer { return r.setAttribute(r.opened()) },
	"removexattr":  func(r *request) notify.Answer { return r.removeAttribute(r.named(plain(0), follow)) },
	"lremovexattr": func(r *request) notify.Answer { return r.removeAttribute(r.named(plain(0), noFollow)) },
	"fremovexattr": func(r *request) notify.Answer { return r.removeAttribute(r.opened()) },
}

// openat2 is trapped only in a sandbox with mounts, where no flag of its own matters but the one for the root.
func (r *request) openat2() notify.Answer {
	how, err := r.call.ReadFull(r.arg(2), unix.SizeofOpenHow)
	if err != nil {
		return notify.Continue()
	}
	field := func(index int) uint64 { return binary.NativeEndian.Uint64(how[8*index:]) }
	if field(2)&unix.RESOLVE_IN_ROOT != 0 {
		if r.rootFD, err = r.descriptor(int32(r.arg(0))); err != nil {
			return notify.Continue()
		}
	}
	return r.openFile(at(0), int(field(0)), field(1))
}
