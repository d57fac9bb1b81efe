package gitrepo

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// A directory is a descriptor, which spares each call the walk from the root.
type folder int

const nowhere folder = unix.AT_FDCWD

func (f folder) probe(name string) error {
	var stat unix.Stat_t
	return unix.Fstatat(int(f), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
}

// mayHoldFolders spares listing a directory of files. Each subdirectory adds a link,
// and file systems that do not count them say 1.
func (f folder) mayHoldFolders(name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(int(f), name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Nlink != 2
}

// list opens a directory, and names its subdirectories.
func (f folder) list(name string) (folder, []string, error) {
	fd, err := unix.Openat(int(f), name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, nil, err
	}
	var subfolders []string
	for buffer := make([]byte, 8<<10); ; {
		n, err := unix.Getdents(fd, buffer)
		if err != nil || n == 0 {
			return folder(fd), subfolders, nil //nolint:nilerr // What was read before an error still counts.
		}
		subfolders = folder(fd).parse(buffer[:n], subfolders)
	}
}

// parse reads linux_dirent64 records.
func (f folder) parse(records []byte, subfolders []string) []string {
	const lengthAt, typeAt, nameAt = 16, 18, 19
	for len(records) > 0 {
		length := binary.NativeEndian.Uint16(records[lengthAt:])
		if kind := records[typeAt]; kind == unix.DT_DIR || kind == unix.DT_UNKNOWN {
			name := unix.ByteSliceToString(records[nameAt:length])
			if name != "." && name != ".." && (kind == unix.DT_DIR || f.isFolder(name)) {
				subfolders = append(subfolders, name)
			}
		}
		records = records[length:]
	}
	return subfolders
}

func (f folder) isFolder(name string) bool {
	var stat unix.Stat_t
	return unix.Fstatat(int(f), name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

func (f folder) close() { unix.Close(int(f)) }
