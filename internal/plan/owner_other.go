//go:build !unix

package plan

import (
	"io/fs"
	"os"
)

// ownerOf gives every file to the caller, where owners are not numbers.
func ownerOf(fs.FileInfo) Owner { return Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())} }

func canWrite(string) bool { return true }
