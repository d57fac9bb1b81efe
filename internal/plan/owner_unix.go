//go:build unix

package plan

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownerOf(info fs.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{UID: stat.Uid, GID: stat.Gid}
}

func canWrite(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
