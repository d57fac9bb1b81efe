// Package landlock turns rules, given as data, into a Landlock domain. It never weakens a ruleset by
// itself: the caller fits it to the kernel, and so knows what was lost. The supervisor makes the rules,
// and nsinit or the reaper applies them.
package landlock

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// A Ruleset denies the handled rights everywhere but where a rule grants them.
// The zero value restricts nothing.
type Ruleset struct {
	HandledFS  FS         `json:"handled_fs,omitempty"`
	HandledNet Net        `json:"handled_net,omitempty"`
	Scoped     Scope      `json:"scoped,omitempty"`
	Paths      []PathRule `json:"paths,omitempty"`
	Ports      []PortRule `json:"ports,omitempty"`
}

// A PathRule grants rights on a file, or on a directory and all beneath it.
type PathRule struct {
	Path   rawtext.String `json:"path"`
	Access FS             `json:"access"`
	// IfMissing says what follows if the path does not exist.
	IfMissing IfMissing `json:"if_missing,omitempty"`
	// NoLinks grants nothing through a symbolic link, which a command may have put in the path.
	NoLinks bool `json:"no_links,omitempty"`
	// Except lists paths beneath that are left out. Landlock cannot cut a hole in
	// a grant, so each directory above one is granted entry by entry: the directory
	// itself, and what appears in it later, get nothing.
	Except []rawtext.String `json:"except,omitempty"`
}

// IfMissing is what becomes of a rule for a missing path, which grants nothing.
type IfMissing int

// A missing path is an error, a warning, or neither.
const (
	MissingFails IfMissing = iota
	MissingWarns
	MissingIsFine
)

// A PortRule grants rights on a TCP port.
type PortRule struct {
	Port   uint16 `json:"port"`
	Access Net    `json:"access"`
}

// Fit returns what abi can enforce of r, and the names of what it cannot.
func (r Ruleset) Fit(abi ABI) (fitted Ruleset, lost []string) {
	fitted = r
	fitted.HandledFS = Supported(r.HandledFS, abi)
	fitted.HandledNet = Supported(r.HandledNet, abi)
	fitted.Scoped = Supported(r.Scoped, abi)
	return fitted, slices.Concat(
		Names(r.HandledFS&^fitted.HandledFS),
		Names(r.HandledNet&^fitted.HandledNet),
		Names(r.Scoped&^fitted.Scoped),
	)
}

// IsZero reports whether r restricts nothing.
func (r Ruleset) IsZero() bool {
	return r.HandledFS == 0 && r.HandledNet == 0 && r.Scoped == 0
}
