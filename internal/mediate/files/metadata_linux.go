package files

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// The calls in this file change a file's mode, owner, times or attributes. Landlock covers none of them,
// so in a sandbox without mounts none may continue.

// maxAttribute is Linux's limit on the size of an extended attribute.
const maxAttribute = 64 << 10

// A subject finds the file that a call is about.
type subject func() (*place, error)

func (r *request) named(arg pathArg, how lookup) subject {
	return func() (*place, error) { return r.locate(arg, how) }
}

// opened is for a call whose first argument is a descriptor.
func (r *request) opened() subject {
	return func() (*place, error) {
		if int32(r.arg(0)) < 0 {
			return nil, unix.EBADF
		}
		return r.locateDescriptor(int32(r.arg(0)))
	}
}

// namedOrOpened is for a call that takes a null path for its descriptor.
func (r *request) namedOrOpened(how lookup) subject {
	if r.arg(1) == 0 {
		return r.opened()
	}
	return r.named(at(0), how)
}

// unlocated answers a call whose file cannot be found.
func (r *request) unlocated(err error) notify.Answer {
	if r.Landlock == nil {
		return notify.Continue()
	}
	return notify.Result(err)
}

func (r *request) refuseChange(p *place) notify.Answer {
	if !p.exists {
		return notify.Result(unix.ENOENT)
	}
	return r.refuse()
}

// onFile calls act with a handle on the file at p.
func (r *request) onFile(p *place, act func(fd int) error) notify.Answer {
	return r.perform(func() error {
		fd, err := r.pin(p)
		if err != nil {
			return err
		}
		return act(fd)
	})
}

// change calls onHost with a handle on a writable file, or inLayer for a guarded one of the project's.
func (r *request) change(find subject, onHost func(p *place, fd int) error, inLayer func(*place) error) notify.Answer {
	p, err := find()
	if err != nil {
		return r.unlocated(err)
	}
	switch z := r.zoneOf(p.path); {
	case z == settings && p.exists:
		return r.perform(func() error { return inLayer(p) })
	case r.Landlock == nil && z != guarded:
		return notify.Continue()
	case z.isWritable(), z == readOnly && r.isOwn(p):
		return r.onFile(p, func(fd int) error { return onHost(p, fd) })
	default:
		return r.refuseChange(p)
	}
}

// isOwn reports whether a file outside the writable directories is the sandbox's all the same.
func (r *request) isOwn(p *place) bool {
	return isAnonymous(p) || r.Landlock.isOwnTerminal(p) || r.Layer != nil && r.Layer.IsDraft(p.path)
}

func (r *request) chmod(find subject, modeIndex int) notify.Answer {
	mode := uint32(r.arg(modeIndex)) & 0o7777
	onHost := func(p *place, fd int) error {
		if p.is(unix.S_IFLNK) {
			return unix.EOPNOTSUPP
		}
		return unix.Chmod(byHandle(fd), mode)
	}
	return r.change(find, onHost, func(p *place) error {
		if err := r.Layer.Chmod(p.path, mode); err != nil {
			return err
		}
		return r.showDraft(p)
	})
}

func (r *request) chown(find subject, ownerIndex int) notify.Answer {
	user, group := int(int32(r.arg(ownerIndex))), int(int32(r.arg(ownerIndex+1)))
	onHost := func(_ *place, fd int) error { return unix.Fchownat(fd, "", user, group, unix.AT_EMPTY_PATH) }
	return r.change(find, onHost, func(p *place) error {
		if user != -1 && uint32(user) != p.stat.Uid || group != -1 && uint32(group) != p.stat.Gid {
			return unix.EPERM
		}
		return nil
	})
}

// setTimes takes the unit in which the call gives a time's fraction. One in whole seconds has no such field.
func (r *request) setTimes(find subject, timesIndex int, unit time.Duration) notify.Answer {
	times, err := r.readTimes(r.arg(timesIndex), unit)
	if err != nil {
		return r.unlocated(err)
	}
	p, err := find()
	if err == nil && p.is(unix.S_IFCHR) && r.Landlock != nil && isStandardDevice(p.path) {
		return notify.Result(nil) // Scripts touch /dev/null.
	}
	return r.change(func() (*place, error) { return p, err },
		func(_ *place, fd int) error { return unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH) },
		func(p *place) error { return r.Layer.SetTimes(p.path, times) })
}

// readTimes returns nil for a null address, which means now.
func (r *request) readTimes(address uint64, unit time.Duration) ([]unix.Timespec, error) {
	if address == 0 {
		return nil, nil
	}
	fields := 2
	if unit == time.Second {
		fields = 1
	}
	data, err := r.call.ReadFull(address, 2*fields*8)
	if err != nil {
		return nil, err
	}
	times := make([]unix.Timespec, 2)
	for i := range times {
		setField(&times[i].Sec, binary.NativeEndian.Uint64(data[i*fields*8:]))
		if unit != time.Second {
			setField(&times[i].Nsec, binary.NativeEndian.Uint64(data[i*fields*8+8:])*uint64(unit))
		}
	}
	return times, nil
}

// setField is for a field whose size depends on the architecture.
func setField[T int32 | int64](field *T, value uint64) { *field = T(value) }

func noAttributes(*place) error { return unix.EOPNOTSUPP }

func (r *request) setAttribute(find subject) notify.Answer {
	if r.arg(3) > maxAttribute {
		return notify.Result(unix.E2BIG)
	}
	name, err := r.call.ReadString(r.arg(1))
	if err != nil {
		return r.unlocated(err)
	}
	value, err := r.call.ReadFull(r.arg(2), int(r.arg(3)))
	if err != nil {
		return r.unlocated(err)
	}
	set := func(_ *place, fd int) error { return unix.Setxattr(byHandle(fd), name, value, int(r.arg(4))) }
	return r.change(find, set, noAttributes)
}

func (r *request) removeAttribute(find subject) notify.Answer {
	name, err := r.call.ReadString(r.arg(1))
	if err != nil {
		return r.unlocated(err)
	}
	return r.change(find, func(_ *place, fd int) error { return unix.Removexattr(byHandle(fd), name) }, noAttributes)
}
