package gitrepo

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"
)

// A dirHandle is a descriptor, which spares each call the walk from the root.
type dirHandle int

const currentDir dirHandle = unix.AT_FDCWD

func (d dirHandle) probe(name string) error {
	var stat unix.Stat_t
	return unix.Fstatat(int(d), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
}

// mayHoldDirs saves listing a directory that holds only files. Its link count is 2 plus the
// number of subdirectories, or 1 on a file system that does not count them.
func (d dirHandle) mayHoldDirs(name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(int(d), name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Nlink != 2
}

// list opens a directory, and names its subdirectories. It passes to hidden each name that starts with a dot,
// or that marks packages.
func (d dirHandle) list(name string, hidden func(name string)) (dirHandle, []string, error) {
	fd, err := unix.Openat(int(d), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, nil, err
	}
	var subdirs []string
	buffer := make([]byte, 8<<10)
	for {
		n, err := unix.Getdents(fd, buffer)
		if err != nil || n == 0 {
			return dirHandle(fd), subdirs, nil //nolint:nilerr // What was read before an error still counts.
		}
		subdirs = dirHandle(fd).parse(buffer[:n], subdirs, hidden)
	}
}

// parse reads linux_dirent64 records.
func (d dirHandle) parse(records []byte, subdirs []string, hidden func(name string)) []string {
	const lengthAt, typeAt, nameAt = 16, 18, 19
	for len(records) > 0 {
		length := binary.NativeEndian.Uint16(records[lengthAt:])
		if records[nameAt] == '.' || marksPackages(records[nameAt:length]) {
			hidden(unix.ByteSliceToString(records[nameAt:length]))
		}
		if kind := records[typeAt]; kind == unix.DT_DIR || kind == unix.DT_UNKNOWN {
			name := unix.ByteSliceToString(records[nameAt:length])
			if name != "." && name != ".." && (kind == unix.DT_DIR || d.isDir(name)) {
				subdirs = append(subdirs, name)
			}
		}
		records = records[length:]
	}
	return subdirs
}

func (d dirHandle) isDir(name string) bool {
	var stat unix.Stat_t
	err := unix.Fstatat(int(d), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

// dirStamp returns a number that changes with a directory's entries, and the time of its last change.
// No command can set either. The time is zero if it is not known.
func dirStamp(path string) (stamp uint64, changed time.Time) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return 0, time.Time{}
	}
	const spread = 0x9e3779b97f4a7c15 // This odd factor spreads an inode's number over all the bits.
	return stat.Ino*spread ^ uint64(stat.Ctim.Nano()), time.Unix(stat.Ctim.Unix())
}

func (d dirHandle) close() { unix.Close(int(d)) }
