package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

func isExclusive(flags int) bool { return flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL }

func isTemporary(flags int) bool { return flags&unix.O_TMPFILE == unix.O_TMPFILE }

func lookupFor(openFlags int) (how lookup) {
	if openFlags&unix.O_NOFOLLOW != 0 || isExclusive(openFlags) {
		how |= noFollow
	}
	if openFlags&unix.O_CREAT != 0 {
		how |= anySlash
	}
	return how
}

func (r *request) openFile(arg pathArg, flags int, mode uint64) notify.Answer {
	switch {
	case flags&unix.O_PATH != 0:
		return notify.Continue()
	case flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == unix.O_RDONLY:
		return r.openToRead(arg, lookupFor(flags), flags)
	}
	p, err := r.locate(arg, lookupFor(flags))
	switch {
	case err != nil && r.mayContinue(flags):
		return r.fail(err)
	case err != nil:
		return notify.Result(err)
	case p.exists && isExclusive(flags) && !p.wantsDir:
		return notify.Result(unix.EEXIST)
	case flags&unix.O_CREAT != 0 && (p.wantsDir || p.is(unix.S_IFDIR)):
		return notify.Result(unix.EISDIR)
	case p.exists && flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY:
		return r.read(p, flags&^unix.O_CREAT)
	default:
		return r.openToWrite(p, flags, uint32(mode))
	}
}

// mayContinue is false for an open that only reads, which Landlock allows even where a file is hidden.
func (r *request) mayContinue(flags int) bool {
	return flags&unix.O_ACCMODE != unix.O_RDONLY || !r.hides()
}

func (r *request) openToWrite(p *place, flags int, mode uint32) notify.Answer {
	r.beforeLock(p)
	switch z := r.zoneOf(p.path); {
	case z == settings:
		return r.openSettings(p, flags, mode)
	case z == guarded, !p.exists && r.rules.pinned[p.path]:
		return r.refuseOpen(p, flags)
	case z == shared:
		return r.openShared(p, flags, mode)
	case isTemporary(flags) && r.Landlock != nil && r.rules.isSharedTemp(p.path):
		return r.answerOpen(&place{dir: int(r.Landlock.Temp.dir.Fd()), name: ".", file: -1}, flags, mode)
	case z == performed, z == granted && (p.alias != "" || !r.mayContinue(flags)):
		return r.answerOpen(p, flags, mode)
	case r.Landlock.isTerminal(p.path):
		return r.openTerminal(p, flags)
	case r.mayContinue(flags):
		return notify.Continue()
	default:
		return r.refuse()
	}
}

func (r *request) refuseOpen(p *place, flags int) notify.Answer {
	if !p.exists && flags&unix.O_CREAT == 0 {
		return notify.Result(unix.ENOENT)
	}
	return r.refuse()
}

// answerOpen opens the file at p for the caller.
func (r *request) answerOpen(p *place, flags int, mode uint32) notify.Answer {
	if p.is(unix.S_IFIFO) && flags&unix.O_NONBLOCK == 0 && flags&unix.O_ACCMODE != unix.O_RDWR {
		return r.openPipe(p, flags)
	}
	if flags&unix.O_ACCMODE != unix.O_RDONLY && (p.is(unix.S_IFCHR) || p.is(unix.S_IFBLK)) {
		return r.refuse()
	}
	if flags&unix.O_CREAT != 0 && !p.exists || isTemporary(flags) {
		mode = r.newMode(mode)
	}
	if !r.call.Live() {
		return notify.Result(unix.ESRCH)
	}
	fd, err := openPlace(p, flags, mode)
	if err == nil && !p.exists && mode&r.Umask != 0 {
		_ = unix.Fchmod(fd, mode) // Some file systems have no modes.
	}
	return answerWith(fd, err, flags)
}

// openPlace follows no link, and waits for no pipe that has taken the file's place.
func openPlace(p *place, flags int, mode uint32) (fd int, err error) {
	own := flags | unix.O_CLOEXEC | unix.O_NOCTTY
	if !isExclusive(flags) {
		own |= unix.O_NONBLOCK
	}
	if p.file >= 0 && !p.is(unix.S_IFLNK) {
		fd, err = unix.Open(byHandle(p.file), own&^unix.O_NOFOLLOW, mode)
	} else {
		fd, err = unix.Openat(p.dir, p.name, own|unix.O_NOFOLLOW, mode)
	}
	if err != nil || own&unix.O_NONBLOCK == flags&unix.O_NONBLOCK {
		return fd, err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

func answerWith(fd int, err error, flags int) notify.Answer {
	if err != nil {
		return notify.Result(err)
	}
	return notify.ReturnDescriptor(fd, flags&unix.O_CLOEXEC != 0)
}

// answerWithFile takes over file.
func answerWithFile(file *os.File, err error, flags int) notify.Answer {
	if err != nil {
		return notify.Result(err)
	}
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	return answerWith(fd, err, flags)
}

func (r *request) truncate(arg pathArg, length int64) notify.Answer {
	p, err := r.locate(arg, follow)
	if err != nil {
		return r.unlocated(err)
	}
	switch z := r.zoneOf(p.path); {
	case z == settings:
		return r.perform(func() error {
			file, err := r.openInLayer(p, unix.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(file.Truncate(length), file.Close())
		})
	case z.isWritable() && r.Landlock != nil:
		return r.onFile(p, func(fd int) error { return unix.Truncate(byHandle(fd), length) })
	case z == guarded, r.Landlock != nil:
		return r.refuseChange(p)
	default:
		return notify.Continue()
	}
}
