//go:build unix

package plan

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownerOf(info fs.FileInfo) Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return Owner{UID: stat.Uid, GID: stat.Gid}
}

func canWrite(dir string) bool {
	if _, nested := os.LookupEnv(SandboxVariable); !nested {
		return unix.Access(dir, unix.W_OK) == nil
	}
	// access(2) knows nothing of Landlock.
	made, err := os.MkdirTemp(dir, ".cordon-")
	return err == nil && os.Remove(made) == nil
}
