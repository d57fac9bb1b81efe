package files

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// maxLinks is Linux's own limit on the links in one path.
	maxLinks = 40
	// procRootInode is that of /proc itself.
	procRootInode = 1
)

// A pathArg holds the indexes of the arguments with which a call names a file.
type pathArg struct{ dir, path int }

// noDir is the dir of a call whose relative paths start at the working directory.
const noDir = -1

// plain is for a path at an index, as in open, and at for a directory followed by a path, as in openat.
func plain(index int) pathArg { return pathArg{dir: noDir, path: index} }
func at(index int) pathArg    { return pathArg{dir: index, path: index + 1} }

// A place is where a path leads: to a name in a pinned directory, or to a pinned file.
type place struct {
	// dir is -1 if the path does not end in a name, or leads through a descriptor.
	dir  int
	name string
	// file is a handle on what is there, or -1 until one is needed.
	file   int
	exists bool
	stat   unix.Stat_t
	// path is the real one. It is empty for a pipe or a socket that has none.
	path string
	// wantsDir says that the path ended in a slash.
	wantsDir bool
	// viaDescriptor says that the path led to a file that a process of the sandbox has open.
	viaDescriptor bool
	// alias is the link in a shared directory that stands for this place, if the path led through one.
	alias string
}

func (p *place) is(fileType uint32) bool { return p.exists && p.stat.Mode&unix.S_IFMT == fileType }

// spelling returns the name as the caller wrote it, for a call that follows no link even before a slash.
func (p *place) spelling() string {
	if p.wantsDir {
		return p.name + "/"
	}
	return p.name
}

// lookup says how to treat the end of a path.
type lookup uint64

const (
	// The values are those of the flags of the *at calls.
	follow   lookup = 0
	noFollow lookup = unix.AT_SYMLINK_NOFOLLOW
	// orDescriptor takes the empty path for the descriptor itself.
	orDescriptor lookup = unix.AT_EMPTY_PATH
	// anySlash leaves a slash at the path's end for the caller to judge.
	anySlash lookup = 1
	// entry is for a call that acts on a name.
	entry = noFollow | anySlash
)

func lookupOf(flags uint64) lookup { return lookup(flags) & (noFollow | orDescriptor) }

// locate resolves a path argument of the call.
func (r *request) locate(arg pathArg, how lookup) (*place, error) {
	path, err := r.call.ReadString(r.arg(arg.path))
	if err != nil {
		return nil, err
	}
	fd := int32(unix.AT_FDCWD)
	if arg.dir != noDir {
		fd = int32(r.arg(arg.dir))
	}
	if path == "" && how&orDescriptor != 0 {
		return r.locateDescriptor(fd)
	}
	return r.locatePath(fd, path, how)
}

// locatePath takes a relative path to start at the caller's descriptor fd.
func (r *request) locatePath(fd int32, path string, how lookup) (p *place, err error) {
	start := -1
	if path != "" && (path[0] != '/' || r.rootFD >= 0) {
		if start, err = r.descriptor(fd); err != nil {
			return nil, err
		}
	}
	follows := how&noFollow == 0 || how&anySlash == 0 && strings.HasSuffix(path, "/")
	if p, err = r.walk(start, path, follows); err != nil {
		return nil, err
	}
	if p.wantsDir && p.exists && !p.is(unix.S_IFDIR) && how&anySlash == 0 {
		return nil, unix.ENOTDIR
	}
	if path[0] == '/' && r.rootFD < 0 && r.links == 0 && !strings.Contains(path, "..") {
		p.path = r.rules.respell(filepath.Clean(path)) // That is the real one, since it led through no link.
	} else if err := r.findPath(p); err != nil {
		return nil, err
	}
	return r.Landlock.behindAlias(r, p)
}

// descriptor returns a handle on one of the caller's descriptors.
func (r *request) descriptor(fd int32) (int, error) {
	if fd == unix.AT_FDCWD {
		return r.openOfCaller("cwd")
	}
	handle, err := r.openOfCaller("fd/" + strconv.Itoa(int(fd)))
	if errors.Is(err, unix.ENOENT) {
		return -1, unix.EBADF
	}
	return handle, err
}

// locateDescriptor is locate for a call that names no path.
func (r *request) locateDescriptor(fd int32) (*place, error) {
	p, err := placeOf(r.descriptor(fd))
	if err != nil {
		return nil, err
	}
	p.viaDescriptor = true
	return p, r.findPath(p)
}

func placeOf(handle int, err error) (*place, error) {
	if err != nil {
		return nil, err
	}
	p := &place{dir: -1, file: handle, exists: true}
	return p, unix.Fstat(handle, &p.stat)
}

// walk follows path from dir. follows says whether to follow a link at its end.
func (r *request) walk(dir int, path string, follows bool) (p *place, err error) {
	if path == "" {
		return nil, unix.ENOENT
	}
	if path[0] == '/' {
		if dir, err = r.rootDir(); err != nil {
			return nil, err
		}
	}
	inner := strings.Trim(path, "/")
	cut := strings.LastIndexByte(inner, '/')
	if cut >= 0 {
		if dir, err = r.enter(dir, inner[:cut]); err != nil {
			return nil, err
		}
	}
	switch name := inner[cut+1:]; name {
	case "", ".":
		p, err = placeOf(dir, nil)
	case "..":
		p, err = placeOf(r.enter(dir, name))
	default:
		p, err = r.step(dir, name, follows)
	}
	if err != nil {
		return nil, err
	}
	p.wantsDir = p.wantsDir || strings.HasSuffix(path, "/")
	return p, nil
}

// enter returns a handle on the directory at a relative path.
func (r *request) enter(dir int, path string) (int, error) {
	// Most paths hold no link, and one call settles those.
	how := unix.OpenHow{Flags: handleFlags | unix.O_DIRECTORY, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := r.keep(unix.Openat2(dir, path, &how))
	if !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOSYS) {
		return fd, err
	}
	for name := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' }) {
		p, err := r.step(dir, name, true)
		if err != nil {
			return -1, err
		}
		if dir, err = r.pin(p); err != nil {
			return -1, err
		}
		if !p.is(unix.S_IFDIR) {
			return -1, unix.ENOTDIR
		}
	}
	return dir, nil
}

// step looks up one name.
func (r *request) step(dir int, name string, follows bool) (*place, error) {
	p := &place{dir: dir, name: name, file: -1}
	err := unix.Fstatat(dir, name, &p.stat, unix.AT_SYMLINK_NOFOLLOW)
	if p.exists = err == nil; !p.exists && !errors.Is(err, unix.ENOENT) {
		return nil, err
	}
	if !follows || !p.is(unix.S_IFLNK) {
		return p, nil
	}
	if r.links++; r.links > maxLinks {
		return nil, unix.ELOOP
	}
	var system unix.Statfs_t
	if err := unix.Fstatfs(dir, &system); err == nil && system.Type == unix.PROC_SUPER_MAGIC {
		return r.followInProc(dir, name)
	}
	return r.followLink(dir, name)
}

func (r *request) followLink(dir int, name string) (*place, error) {
	target, err := readLink(dir, name)
	if err != nil {
		return nil, err
	}
	return r.walk(dir, target, true)
}

// followInProc follows a link whose meaning depends on who reads it, or that leads straight to a process's file.
func (r *request) followInProc(dir int, name string) (*place, error) {
	holder, err := placeOf(dir, nil)
	if err != nil {
		return nil, err
	}
	process := strconv.Itoa(r.processID())
	switch {
	case holder.stat.Ino != procRootInode:
	case name == "self":
		return r.walk(int(r.proc.Fd()), process, false)
	case name == "thread-self":
		return r.walk(int(r.proc.Fd()), process+"/task/"+strconv.Itoa(r.call.PID), false)
	default:
		return r.followLink(dir, name)
	}
	if err := r.findPath(holder); err != nil {
		return nil, err
	}
	if r.Landlock != nil && !r.isOfSandbox(holder.path) {
		return nil, unix.EACCES
	}
	p, err := placeOf(r.keep(unix.Openat(dir, name, handleFlags, 0)))
	if err != nil {
		return nil, err
	}
	p.viaDescriptor = true
	return p, nil
}

// pin returns a handle on what is at p, which from then on describes just that.
func (r *request) pin(p *place) (int, error) {
	if p.file >= 0 {
		return p.file, nil
	}
	fd, err := r.keep(unix.Openat(p.dir, p.name, handleFlags|unix.O_NOFOLLOW, 0))
	if err != nil {
		return -1, err
	}
	p.file, p.exists = fd, true
	return fd, unix.Fstat(fd, &p.stat)
}

// byHandle returns a path that leads to a handle's file, whatever has become of its name.
func byHandle(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// findPath fills in p's path.
func (r *request) findPath(p *place) (err error) {
	if p.dir < 0 {
		p.path, err = r.pathOf(p.file)
	} else if p.path, err = r.pathOf(p.dir); p.path != "" {
		p.path = strings.TrimSuffix(p.path, "/") + "/" + p.name
	}
	p.path = r.rules.respell(p.path)
	return err
}

// pathOf returns the real path of a handle's file, or that which it had last. For a directory that lies too
// deep to have one, it returns a path beneath its nearest ancestor that has.
func (r *request) pathOf(fd int) (string, error) {
	suffix := ""
	for {
		path, err := readLink(int(r.ownFDs.Fd()), strconv.Itoa(fd))
		if !errors.Is(err, unix.ENAMETOOLONG) {
			if !strings.HasPrefix(path, "/") {
				return "", err
			}
			return withoutDeletedMark(path, fd) + suffix, err
		}
		parent, err := unix.Openat(fd, "..", handleFlags, 0)
		if err != nil {
			return "", unix.ENAMETOOLONG
		}
		if suffix != "" {
			unix.Close(r.open[len(r.open)-1])
			r.open = r.open[:len(r.open)-1]
		}
		fd, _ = r.keep(parent, nil)
		suffix = "/…"
	}
}

// withoutDeletedMark drops what the kernel adds to the path of a removed file, unless a live one is really called so.
func withoutDeletedMark(path string, fd int) string {
	last, isMarked := strings.CutSuffix(path, " (deleted)")
	var own, named unix.Stat_t
	if isMarked && unix.Fstat(fd, &own) == nil && unix.Lstat(path, &named) == nil && inodeOf(&own) == inodeOf(&named) {
		return path
	}
	return last
}

func readLink(dir int, name string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, buffer[:])
	return string(buffer[:max(n, 0)]), err
}
