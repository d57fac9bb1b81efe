package audit

import (
	"fmt"
	"io/fs"
	"syscall"
)

// fingerprint uses the change time, which is the one time that a command cannot set.
func fingerprint(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d %d %d", stat.Ino, stat.Size, stat.Ctim.Nano())
}
