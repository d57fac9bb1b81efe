//go:build !unix

package plan

import "io/fs"

// ownerOf gives every file the same owner where owners are not numbers.
func ownerOf(fs.FileInfo) Owner { return Owner{} }

func canWrite(string) bool { return true }
