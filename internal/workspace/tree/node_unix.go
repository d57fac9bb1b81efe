//go:build unix

package tree

import (
	"io/fs"
	"syscall"
)

// hasChangeTime says that Stamp.Changed moves with each change, and that no program can set it.
const hasChangeTime = true

// nonBlocking keeps an open from waiting for a pipe that has taken a file's place.
const nonBlocking = syscall.O_NONBLOCK

func (n *Node) addSystemInfo(info fs.FileInfo) {
	stat := info.Sys().(*syscall.Stat_t)
	n.UID, n.GID = stat.Uid, stat.Gid
	n.Changed = changeTime(stat)
	//nolint:unconvert // These have other types on other systems.
	n.Device, n.Inode, n.Links = uint64(stat.Dev), stat.Ino, uint64(stat.Nlink)
}
