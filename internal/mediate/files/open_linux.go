package files

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

func isExclusive(flags int) bool { return flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL }

func isTemporary(flags int) bool { return flags&unix.O_TMPFILE == unix.O_TMPFILE }

func (r *request) openFile(arg pathArg, flags int, mode uint64) notify.Answer {
	how := follow
	if flags&unix.O_NOFOLLOW != 0 || isExclusive(flags) {
		how = noFollow
	}
	if flags&unix.O_CREAT != 0 {
		how |= anySlash
	}
	switch {
	case flags&unix.O_PATH != 0:
		return notify.Continue()
	case flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == unix.O_RDONLY:
		return r.openToRead(arg, how, flags)
	}
	// With O_CREAT alone the file is only read, which Landlock allows even where it is hidden.
	mayContinue := flags&unix.O_ACCMODE != unix.O_RDONLY || !r.hides()
	p, err := r.locate(arg, how)
	if err != nil && mayContinue {
		return notify.Continue()
	}
	if err != nil {
		return notify.Result(err)
	}
	switch z := r.zoneOf(p.path); {
	case p.wantsDir && flags&unix.O_CREAT != 0:
		return notify.Result(unix.EISDIR)
	case p.exists && isExclusive(flags):
		return notify.Result(unix.EEXIST)
	case p.is(unix.S_IFDIR) && flags&unix.O_CREAT != 0:
		return notify.Result(unix.EISDIR)
	case p.exists && flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY && z != settings:
		return r.read(p, flags&^unix.O_CREAT)
	case z == settings:
		return r.openSettings(p, flags, uint32(mode))
	case z == guarded, !p.exists && r.rules.pinned[p.path]:
		return r.refuseOpen(p, flags)
	case z == shared:
		return r.openShared(p, flags, uint32(mode))
	case z == performed, z == granted && (p.alias != "" || !mayContinue):
		r.beforeLock(p)
		return r.answerOpen(p, flags, uint32(mode))
	case r.Landlock.isTerminal(p.path):
		return r.openTerminal(p, flags)
	case !mayContinue:
		return r.refuse()
	default:
		r.beforeLock(p)
		return notify.Continue()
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
