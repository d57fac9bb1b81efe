package hardlink

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// lstat opens the file, since only a handle has its link count.
func lstat(path string) (info, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|windows.O_FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return info{}, err
	}
	defer file.Close()
	return fstat(file)
}

func fstat(file *os.File) (info, error) {
	var stat windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &stat); err != nil {
		return info{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	kind := stat.FileAttributes & (windows.FILE_ATTRIBUTE_DIRECTORY | windows.FILE_ATTRIBUTE_REPARSE_POINT)
	return info{
		identity: identity{
			device: uint64(stat.VolumeSerialNumber),
			inode:  uint64(stat.FileIndexHigh)<<32 | uint64(stat.FileIndexLow),
		},
		links:     uint64(stat.NumberOfLinks),
		size:      int64(stat.FileSizeHigh)<<32 | int64(stat.FileSizeLow),
		isDir:     kind == windows.FILE_ATTRIBUTE_DIRECTORY,
		isRegular: kind == 0,
		accessed:  time.Unix(0, stat.LastAccessTime.Nanoseconds()),
		changed:   time.Unix(0, stat.LastWriteTime.Nanoseconds()),
	}, nil
}

// tryLock reports false only if another holds the lock. It locks a byte beyond any content, so that no read fails.
func tryLock(file *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: math.MaxInt32})
	return !errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// copyMetadata keeps a file read-only. The copy inherits its access list from its directory.
func copyMetadata(to, _ *os.File, original fs.FileInfo) error { return to.Chmod(original.Mode()) }

// diskSpace returns the bytes that the caller can still use on file's disk, and that disk's size.
func diskSpace(file *os.File) (free, total int64, err error) {
	dir, err := windows.UTF16PtrFromString(filepath.Dir(file.Name()))
	if err != nil {
		return 0, 0, err
	}
	var available, size uint64
	err = windows.GetDiskFreeSpaceEx(dir, &available, &size, nil)
	return int64(available), int64(size), err
}

// createCopy makes an empty file, since NTFS cannot share blocks.
func createCopy(dir *os.Root, name string, _ *os.File) (file *os.File, isClone bool, err error) {
	file, err = createEmpty(dir, name)
	return file, false, err
}
