//go:build !unix

package hostfs

import "io/fs"

// OwnerOf gives every file to the caller, on a system where owners are not numbers.
func OwnerOf(fs.FileInfo) Owner { return currentUser() }

func canWrite(string) bool { return true }
