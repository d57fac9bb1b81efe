package audit

import (
	"fmt"
	"io/fs"
	"syscall"
)

// fingerprint has the change time, which unlike the others a command cannot set.
func fingerprint(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d %d %d", stat.Ino, stat.Size, stat.Ctim.Nano())
}
