package specs

import (
	"path"
	"slices"
)

// A Checkout is a git work tree in which paths are denied. Git inside is to take those for unchanged.
type Checkout struct {
	Top string `json:"top"`
	// Denied and Granted are sorted, and relative to Top. Each granted path lies beneath a denied one.
	Denied  []string `json:"denied"`
	Granted []string `json:"granted,omitempty"`
	// SHA256 says that the repository names its objects by that hash, and not by SHA-1.
	SHA256 bool `json:"sha256,omitempty"`
	// Index gets the skip-worktree flag on the denied files, and Exclude a line for each denied path.
	Index   GitFile `json:"index,omitzero"`
	Exclude GitFile `json:"exclude,omitzero"`
}

// A GitFile is a file in a git directory. One without a Path is left alone.
type GitFile struct {
	Path     string `json:"path"`
	Writable bool   `json:"writable,omitempty"`
	// Stored is where the host keeps what the sandbox writes at Path: there, or in a change set.
	// It is empty if such writes are not kept.
	Stored string `json:"stored,omitempty"`
}

// Denial returns the member of Denied that hides the file name, or "" if it is visible.
func (c Checkout) Denial(name string) string {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if _, found := slices.BinarySearch(c.Granted, name); found {
			return ""
		}
		if _, found := slices.BinarySearch(c.Denied, name); found {
			return name
		}
	}
	return ""
}

// mapPaths returns a copy of c with f applied to each path.
func (c Checkout) mapPaths(f func(string) string) Checkout {
	c.Denied = slices.Clone(c.Denied)
	c.Granted = slices.Clone(c.Granted)
	for _, names := range [][]string{c.Denied, c.Granted} {
		for i := range names {
			names[i] = f(names[i])
		}
	}
	for _, field := range []*string{&c.Top, &c.Index.Path, &c.Index.Stored, &c.Exclude.Path, &c.Exclude.Stored} {
		*field = f(*field)
	}
	return c
}
