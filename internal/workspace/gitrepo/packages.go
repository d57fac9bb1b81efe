package gitrepo

import "bytes"

// marksPackages reports whether a directory's entry is a node_modules, or makes it a virtual environment.
// The name ends at its first NUL, if it has one.
func marksPackages(name []byte) bool {
	if name[0] != 'n' && name[0] != 'p' {
		return false
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	return string(name) == "node_modules" || string(name) == "pyvenv.cfg"
}
