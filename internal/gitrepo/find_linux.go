package gitrepo

import "golang.org/x/sys/unix"

// probe is os.Lstat without its allocations.
func probe(path string) error {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat)
}

// mayHoldFolders spares listing a folder of files. Each subfolder adds a link,
// and file systems that do not count them say 1.
func mayHoldFolders(dir string) bool {
	var stat unix.Stat_t
	return unix.Lstat(dir, &stat) != nil || stat.Nlink != 2
}
