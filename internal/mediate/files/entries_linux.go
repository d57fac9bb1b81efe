package files

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

// The calls in this file make, remove and move names. Landlock covers them all, so any may continue.

var (
	errMissing error = unix.ENOENT
	errNoEntry       = errors.New("the path does not end in a name")
)

func (r *request) locateEntry(arg pathArg) (*place, error) {
	p, err := r.locate(arg, entry)
	if err == nil && (p.dir < 0 || p.path == "") {
		err = errNoEntry
	}
	return p, err
}

// fail answers a call that is bound to fail with err, or leaves that to the kernel. It must not where another
// thread can make or remove the name meanwhile, since Landlock would then refuse what is allowed.
func (r *request) fail(err error) notify.Answer {
	if r.Landlock != nil && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EEXIST)) {
		return notify.Result(err)
	}
	return notify.Continue()
}

// A maker makes one type of file, on the host or in the Layer.
type maker struct {
	isDir, isLink bool
	// mode returns that of a new directory.
	mode    func() uint32
	make    func(dir int, name string) error
	inLayer func(path string) error
}

func (r *request) create(arg pathArg, m maker) notify.Answer {
	p, err := r.locateEntry(arg)
	switch {
	case err != nil:
		return r.fail(err)
	case p.exists && m.isDir && r.claims(p):
		return notify.Return(0)
	case p.exists:
		return r.fail(unix.EEXIST)
	case p.wantsDir && !m.isDir:
		return notify.Continue()
	}
	switch z := r.entryZone(p.path); {
	case z == settings && m.inLayer != nil:
		return r.perform(func() error { return m.inLayer(p.path) })
	case z == settings, z == guarded, r.rules.pinned[p.path] && !m.isDir:
		return r.refuse()
	case z == shared:
		return r.perform(func() error { return r.Landlock.Temp.create(p, m) })
	case z == performed:
		return r.perform(func() error { return m.make(p.dir, p.name) })
	default:
		return notify.Continue()
	}
}

// claims reports whether a directory was made ahead for the command. A moved home has a link to it.
func (r *request) claims(p *place) bool {
	path := p.path
	if r.Landlock != nil && p.is(unix.S_IFLNK) {
		path, _ = os.Readlink(path) // With an error, it is empty and matches none.
	}
	return r.ClaimDir != nil && r.ClaimDir(path)
}

// withMode gives a new file what this process's umask has taken from its mode.
func (r *request) withMode(dir int, name string, mode uint32) error {
	p := &place{dir: dir, name: name, file: -1}
	if mode&r.Umask == 0 {
		return nil
	}
	if fd, err := r.pin(p); err == nil && !p.is(unix.S_IFLNK) {
		_ = unix.Chmod(byHandle(fd), p.stat.Mode&0o7000|mode&0o777) // Some file systems have no modes.
	}
	return nil
}

func (r *request) mkdir(arg pathArg, mode uint32) notify.Answer {
	return r.create(arg, maker{
		isDir: true,
		make: func(dir int, name string) error {
			if err := unix.Mkdirat(dir, name, r.newMode(mode)); err != nil {
				return err
			}
			return r.withMode(dir, name, r.newMode(mode))
		},
		inLayer: func(path string) error { return r.Layer.Mkdir(path, r.creation(path, mode)) },
		mode:    func() uint32 { return r.newMode(mode) },
	})
}

func (r *request) mknod(arg pathArg, mode uint32) notify.Answer {
	fileType := mode & unix.S_IFMT
	if fileType == unix.S_IFCHR || fileType == unix.S_IFBLK {
		return notify.Continue()
	}
	if fileType == unix.S_IFSOCK && r.Landlock != nil {
		return r.refuse() // Landlock allows it wherever a socket may be bound, and nothing could connect to it.
	}
	return r.create(arg, maker{make: func(dir int, name string) error {
		if err := unix.Mknodat(dir, name, fileType|r.newMode(mode), 0); err != nil {
			return err
		}
		return r.withMode(dir, name, r.newMode(mode))
	}})
}

func (r *request) symlink(arg pathArg) notify.Answer {
	target, err := r.call.ReadString(r.arg(0))
	if err != nil {
		return notify.Continue()
	}
	if r.Landlock != nil && r.Landlock.Temp.isBehindAlias(target) {
		return r.refuse() // It would be a copy of an alias, which leads nowhere after the run.
	}
	return r.create(arg, maker{
		isLink:  true,
		make:    func(dir int, name string) error { return unix.Symlinkat(target, dir, name) },
		inLayer: func(path string) error { return r.Layer.Symlink(target, path, r.creation(path, 0)) },
	})
}

func (r *request) link(fromArg, toArg pathArg, flags uint64) notify.Answer {
	how := lookup(flags)&orDescriptor | noFollow
	if flags&unix.AT_SYMLINK_FOLLOW != 0 {
		how &^= noFollow
	}
	from, err := r.locate(fromArg, how)
	if err != nil || !from.exists {
		return r.fail(cmp.Or(err, errMissing))
	}
	// A second name would be a way around a restriction. Programs know this error from mounts, and copy.
	if !r.zoneOf(from.path).isWritable() {
		return notify.Refuse(unix.EXDEV)
	}
	to, err := r.locateEntry(toArg)
	switch {
	case err != nil:
		return r.fail(err)
	case to.exists:
		return r.fail(unix.EEXIST)
	case to.wantsDir:
		return notify.Continue()
	}
	m := maker{make: func(dir int, name string) error {
		fd, err := r.pin(from)
		if err != nil {
			return err
		}
		return unix.Linkat(unix.AT_FDCWD, byHandle(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
	}}
	switch z := r.entryZone(to.path); {
	case z == settings, r.carriesGrant(from, to):
		return notify.Result(unix.EXDEV)
	case z == guarded, r.rules.pinned[to.path]:
		return r.refuse()
	case z == shared:
		return r.perform(func() error { return r.Landlock.Temp.create(to, m) })
	case z.isWritable() && r.Landlock != nil:
		return r.perform(func() error { return m.make(to.dir, to.name) })
	default:
		return notify.Continue()
	}
}

func (r *request) remove(arg pathArg, flags int) notify.Answer {
	if flags&^unix.AT_REMOVEDIR != 0 {
		return notify.Continue()
	}
	p, err := r.locateEntry(arg)
	if err == nil && !p.exists && r.zoneOf(p.path) == settings {
		return notify.Result(unix.ENOENT) // A read-only mount would give its own error first.
	}
	if err != nil || !p.exists {
		return r.fail(cmp.Or(err, errMissing))
	}
	isDir := flags == unix.AT_REMOVEDIR
	rule := r.rules.plan.Rules.At(p.path)
	switch z := r.entryZone(p.path); {
	case r.Landlock.isOwnShared(p):
		return r.perform(func() error { return r.Landlock.Temp.remove(p, flags) })
	case z == settings && !isDir && !rule.IsPointer():
		return r.perform(func() error { return r.Layer.Remove(p.path, false) })
	case z == settings, z == guarded && r.rules.plan.IsRemovable(rule):
		return r.perform(func() error { return r.removeGuarded(p, rule, isDir) })
	case z == guarded:
		return r.refuseRemoval(p)
	case r.rules.pinned[p.path] && z.isWritable():
		return r.removePinned(p, isDir)
	case z == performed:
		return r.perform(func() error { return unix.Unlinkat(p.dir, p.spelling(), flags) })
	default:
		return notify.Continue()
	}
}

// removeGuarded removes a guard, or something in one. The guard ends with its own file.
func (r *request) removeGuarded(p *place, rule plan.Rule, isDir bool) error {
	if err := r.Layer.Remove(p.path, isDir); err != nil || p.path != rule.Path {
		return err
	}
	return r.Release(p.path)
}

// removePinned lets an empty directory go, since no guard is left in it.
func (r *request) removePinned(p *place, isDir bool) notify.Answer {
	if !r.rules.plan.Mediated || !isDir && !p.is(unix.S_IFDIR) {
		return r.refuseRemoval(p)
	}
	return r.perform(func() error {
		if err := r.Layer.Remove(p.path, isDir); err != nil {
			return err
		}
		return r.Release(p.path)
	})
}

// refuseRemoval gives the errors of mounts where there are some: their tops are busy.
func (r *request) refuseRemoval(p *place) notify.Answer {
	if r.Landlock == nil && (r.rules.restricted[p.path] || r.rules.pinned[p.path]) {
		return notify.Refuse(unix.EBUSY)
	}
	return r.refuse()
}

func (r *request) rename(fromArg, toArg pathArg, flags uint) notify.Answer {
	from, fromErr := r.locateEntry(fromArg)
	to, toErr := r.locateEntry(toArg)
	if fromErr != nil || toErr != nil || !from.exists {
		return r.fail(cmp.Or(fromErr, toErr, errMissing))
	}
	fromZone, toZone := r.entryZone(from.path), r.entryZone(to.path)
	switch {
	case r.rules.pinned[from.path], fromZone == guarded, r.rules.restricted[from.path] && from.is(unix.S_IFDIR):
		return r.refuseRemoval(from)
	case fromZone.isWritable() && r.rules.plan.IsGitConfig(to.path) && flags == 0:
		return r.perform(func() error { return r.replaceConfig(from, to) })
	case toZone == guarded, r.rules.pinned[to.path] && to.exists:
		return r.refuseRemoval(to)
	case r.rules.pinned[to.path]:
		return notify.Result(unix.EXDEV) // A program then copies, and each file meets its guard.
	case fromZone == settings || toZone == settings:
		return r.moveSettings(from, to, flags)
	case r.Landlock == nil || flags&unix.RENAME_WHITEOUT != 0:
		return notify.Continue()
	default:
		return r.move(from, to, flags)
	}
}

// carriesGrant reports whether moving a file could bring one that Landlock lets the command write into a
// directory with guards. Such a right goes with the inode.
func (r *request) carriesGrant(from, to *place) bool {
	return r.zoneOf(to.path) == performed && r.zoneOf(from.path) == granted &&
		(from.is(unix.S_IFDIR) || r.Landlock.Temp.isSpare(&from.stat))
}

// move is rename in a sandbox without mounts.
func (r *request) move(from, to *place, flags uint) notify.Answer {
	isMovable := func(p *place) bool { return r.entryZone(p.path).isWritable() || r.Landlock.isOwnShared(p) }
	isToShared := r.zoneOf(to.path) == shared && !to.exists || r.Landlock.isOwnShared(to)
	switch {
	case !isMovable(from) || !isMovable(to) && !isToShared:
		return notify.Continue()
	case r.carriesGrant(from, to), flags&unix.RENAME_EXCHANGE != 0 && r.carriesGrant(to, from):
		return notify.Result(unix.EXDEV)
	case isToShared && r.rules.plan.Rules.At(from.path).Access == plan.Write && !r.Landlock.isInOwn(from.path):
		return notify.Result(unix.EXDEV) // As with mounts, a program then copies, and so gets a spare and no alias.
	case isToShared || r.Landlock.isOwnShared(from):
		return r.perform(func() error { return r.Landlock.Temp.rename(from, to, isToShared, flags) })
	default:
		return r.perform(func() error {
			return unix.Renameat2(from.dir, from.spelling(), to.dir, to.spelling(), flags)
		})
	}
}
