//go:build !linux

package gitrepo

import "os"

func probe(path string) error {
	_, err := os.Lstat(path)
	return err
}

func mayHoldFolders(string) bool { return true }
