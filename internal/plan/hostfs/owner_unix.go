//go:build unix

package hostfs

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

// OwnerOf returns the owner of a file.
func OwnerOf(info fs.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{UID: stat.Uid, GID: stat.Gid}
}

func canWrite(dir string) bool {
	if _, nested := os.LookupEnv(env.SandboxVariable); !nested {
		return unix.Access(dir, unix.W_OK) == nil
	}
	// The enclosing sandbox may use Landlock, which access(2) does not consult.
	made, err := os.MkdirTemp(dir, ".cordon-")
	return err == nil && os.Remove(made) == nil
}
