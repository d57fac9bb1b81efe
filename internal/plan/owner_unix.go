//go:build unix

package plan

import (
	"io/fs"
	"syscall"
)

func ownerOf(info fs.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{UID: stat.Uid, GID: stat.Gid}
}
