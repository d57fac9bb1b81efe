package hardlink

import (
	"io/fs"
	"time"
)

// settleTime exceeds the tick of any file system's clock. A directory that changed since then could
// change again, and keep its time.
const settleTime = 2 * time.Second

func settledBefore() time.Time { return time.Now().Add(-settleTime) }

type identity struct{ device, inode uint64 }

func (f File) identity() identity { return identity{device: f.Device, inode: f.Inode} }

// An info is what the system says of a file or a directory.
type info struct {
	identity
	links            uint64
	size             int64
	isDir, isRegular bool
	// isForeign says that it is another user's, and that the caller is not root. Only then does perm matter.
	isForeign         bool
	perm              fs.FileMode
	accessed, changed time.Time
}

func (i info) file(path string) File {
	return File{Path: path, Device: i.device, Inode: i.inode, Links: i.links}
}

// isExposed reports whether a command may be able to change a file. The group's bits bound any access list.
func (i info) isExposed() bool { return i.isRegular && (!i.isForeign || i.perm&0o022 != 0) }

// isClosed reports whether a command can neither enter a directory, nor change its mode.
func (i info) isClosed() bool { return i.isForeign && i.perm&0o001 == 0 }

// stamp returns a number that changes with a directory's entries, or zero if it changed after settled.
func (i info) stamp(settled time.Time) uint64 {
	if !i.isDir || !i.changed.Before(settled) {
		return 0
	}
	const spread = 0x9e3779b97f4a7c15 // This odd factor spreads an inode's number over all the bits.
	return i.inode*spread ^ uint64(i.changed.UnixNano())
}
