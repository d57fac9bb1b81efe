//go:build unix

package undo

import "golang.org/x/sys/unix"

// diskSpace returns the bytes that are free for this user on the disk of dir, and all that it has.
func diskSpace(dir string) (free, total int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	block := int64(stat.Bsize) //nolint:unconvert // It has another type on other systems.
	return int64(stat.Bavail) * block, int64(stat.Blocks) * block, err
}
