package denials

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// A pathArg holds the indexes of the arguments with which a call names a file.
type pathArg struct{ dir, path int }

// noDir is the dir of a call whose relative paths start at the working directory.
const noDir = -1

// plain is for a path at an index, as in open, and at for a directory followed by a path, as in openat.
func plain(index int) pathArg { return pathArg{dir: noDir, path: index} }
func at(index int) pathArg    { return pathArg{dir: index, path: index + 1} }

// checks maps each observed call to the function that records the denial it is about to meet, if any.
func (w *watcher) checks() map[string]func() {
	checks := map[string]func(){}
	on := func(check func(), names ...string) {
		for _, name := range names {
			checks[name] = check
		}
	}
	arg := func(index int) uint64 { return w.call.Args[index] }
	follows := func(flagsIndex int) bool { return arg(flagsIndex)&unix.AT_SYMLINK_NOFOLLOW == 0 }
	// entry does not follow a link at the path's end.
	entry := func(path pathArg) file { return w.locate(path, false) }

	on(func() { w.checkOpen(plain(0), arg(1)) }, "open")
	on(func() { w.checkOpen(at(0), arg(2)) }, "openat")
	on(w.checkOpenat2, "openat2")
	on(func() { w.checkOpen(plain(0), unix.O_WRONLY|unix.O_CREAT) }, "creat")
	on(func() { w.checkOpen(plain(0), unix.O_WRONLY) }, "truncate", "truncate64")
	on(func() { w.checkOpen(plain(0), unix.O_RDONLY) }, "execve", "chdir")
	on(func() { w.checkOpen(at(0), unix.O_RDONLY) }, "execveat")
	on(func() { w.checkLookup(w.locate(plain(0), true)) }, "stat", "stat64")
	on(func() { w.checkLookup(w.locate(at(0), true)) }, "newfstatat", "fstatat64", "statx")

	on(func() { w.checkMkdir(entry(plain(0)), arg(1)) }, "mkdir")
	on(func() { w.checkMkdir(entry(at(0)), arg(2)) }, "mkdirat")
	on(func() { w.checkCreate(entry(plain(0))) }, "mknod")
	on(func() { w.checkCreate(entry(at(0))) }, "mknodat")
	on(func() { w.checkCreate(entry(plain(1))) }, "symlink", "link")
	on(func() { w.checkCreate(entry(at(1))) }, "symlinkat")
	on(func() { w.checkCreate(entry(at(2))) }, "linkat")
	on(func() { w.checkUnlink(entry(plain(0))) }, "unlink", "rmdir")
	on(func() { w.checkUnlink(entry(at(0))) }, "unlinkat")
	on(func() { w.checkRename(entry(plain(0)), entry(plain(1))) }, "rename")
	on(func() { w.checkRename(entry(at(0)), entry(at(2))) }, "renameat", "renameat2")

	on(func() { w.checkMetadata(w.locate(plain(0), true)) },
		"chmod", "chown", "utime", "utimes", "setxattr", "removexattr")
	on(func() { w.checkMetadata(entry(plain(0))) }, "lchown", "lsetxattr", "lremovexattr")
	on(func() { w.checkMetadata(w.locate(at(0), true)) }, "fchmodat", "futimesat")
	on(func() { w.checkMetadata(w.locate(at(0), follows(3))) }, "fchmodat2", "utimensat")
	on(func() { w.checkMetadata(w.locate(at(0), follows(4))) }, "fchownat")

	on(func() { w.checkConnect(w.readAddress(arg(1), arg(2))) }, "connect")
	on(func() { w.checkConnect(w.readAddress(arg(4), arg(5))) }, "sendto")
	on(func() { w.checkBind(w.readAddress(arg(1), arg(2))) }, "bind")
	return checks
}

// checkOpenat2 takes the flags from the first field of struct open_how.
func (w *watcher) checkOpenat2() {
	if flags := w.read(w.call.Args[2], 8); len(flags) == 8 {
		w.checkOpen(at(0), binary.NativeEndian.Uint64(flags))
	}
}
