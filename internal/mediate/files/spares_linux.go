package files

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// Each spare adds to the start of every sandbox, and most programs use TMPDIR instead.
const (
	spareDirs  = 6
	spareFiles = 10
)

// spares are files and directories that Landlock lets the command use under any name.
type spares struct {
	device uint64
	// names holds that of each in the Temp's directory, by its inode.
	names map[uint64]string
	// free holds, by file type, the inodes of those that are there.
	free map[uint32][]uint64
}

func (s *spares) make(dir *os.File) error {
	s.names, s.free = map[uint64]string{}, map[uint32][]uint64{}
	for i := range spareDirs + spareFiles {
		name := strconv.Itoa(i)
		var stat unix.Stat_t
		var err error
		if i < spareDirs {
			err = unix.Mkdirat(int(dir.Fd()), name, 0o700)
		} else {
			err = unix.Mknodat(int(dir.Fd()), name, unix.S_IFREG|0o600, 0)
		}
		if err := errors.Join(err, unix.Fstatat(int(dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
			return err
		}
		s.device = stat.Dev
		s.names[stat.Ino] = name
		s.free[stat.Mode&unix.S_IFMT] = append(s.free[stat.Mode&unix.S_IFMT], stat.Ino)
	}
	return nil
}

// Spares returns the paths of the files and directories that Landlock must let the command write.
func (t *Temp) Spares() (paths []string) {
	for _, name := range t.spares.names {
		paths = append(paths, filepath.Join(t.dir.Name(), name))
	}
	return paths
}

// isSpare can go by the inode's number, since a Landlock rule keeps that from being used again.
func (t *Temp) isSpare(stat *unix.Stat_t) bool {
	return t != nil && stat.Dev == t.spares.device && t.spares.names[stat.Ino] != ""
}

// takeSpare renames a spare to p, which is free, and returns it opened with flags.
func (t *Temp) takeSpare(p *place, fileType uint32, flags int, mode uint32) (int, error) {
	var stat unix.Stat_t
	free := t.spares.free[fileType]
	if err := unix.Fstat(p.dir, &stat); err != nil || stat.Dev != t.spares.device || len(free) == 0 {
		return -1, unix.EXDEV
	}
	t.spares.free[fileType] = free[1:]
	spare := &place{dir: int(t.dir.Fd()), name: t.spares.names[free[0]], file: -1}
	fd, err := openPlace(spare, flags, 0)
	if err != nil {
		return -1, err
	}
	err = errors.Join(unix.Fstat(fd, &stat), unix.Fchmod(fd, mode), unix.Futimes(fd, nil))
	if err == nil {
		t.add(ownEntry{Item: fileItem(p.path, &stat)})
		err = unix.Renameat2(spare.dir, spare.name, p.dir, p.name, unix.RENAME_NOREPLACE)
	}
	if err != nil {
		t.drop(p.path)
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// returnSpare takes a spare back in place of its removal, if it is empty or nobody has it open.
func (t *Temp) returnSpare(p *place, flags int) bool {
	isDir := flags == unix.AT_REMOVEDIR
	if !t.isSpare(&p.stat) || isDir != p.is(unix.S_IFDIR) || !isDir && p.stat.Nlink > 1 {
		return false
	}
	file, err := fileOf(openPlace(p, unix.O_RDONLY, 0))
	if err != nil {
		return false
	}
	defer file.Close()
	if isDir {
		if names, _ := file.Readdirnames(1); len(names) > 0 {
			return false
		}
	} else if !hasNoOtherUser(file) {
		return false
	}
	if err := unix.Renameat(p.dir, p.name, int(t.dir.Fd()), t.spares.names[p.stat.Ino]); err != nil {
		return false
	}
	if err := file.Chmod(0o700); err == nil && (isDir || unix.Truncate(byHandle(int(file.Fd())), 0) == nil) {
		t.spares.free[p.stat.Mode&unix.S_IFMT] = append(t.spares.free[p.stat.Mode&unix.S_IFMT], p.stat.Ino)
	}
	return true
}

// hasNoOtherUser reports whether file is the only descriptor or mapping of its inode.
func hasNoOtherUser(file *os.File) bool {
	// A process that opens it during the lease causes a signal, and Go takes no notice of this one.
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETSIG, int(unix.SIGURG))
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil
}
