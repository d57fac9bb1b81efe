// Package changes keeps what a run wrote under review, and applies it. A set's directory:
//
//	set.json             its format's version, its walls, and once sealed its entries
//	modes.json           a line for each file that had to be opened up to be read
//	layers/HASH/upper    the overlay's upper folder for one writable path, or a file's copy
//
// The run keeps the directory locked. After that, set.json is the truth, and the layers only hold content.
package changes

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// formatVersion is that of a set's directory.
const formatVersion = 1

// Kind says what happened to a path.
type Kind string

// The kinds.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Deleted Kind = "deleted"
	// Mode is a change of the mode alone.
	Mode Kind = "mode"
	// onTheWay is a directory that has not changed itself.
	onTheWay Kind = ""
)

// Type says what is at a path. The zero value is nothing.
type Type string

// The types.
const (
	File      Type = "file"
	Directory Type = "dir"
	Link      Type = "symlink"
	Pipe      Type = "fifo"
	// Other is a socket or a device, which can be deleted but not made.
	Other Type = "other"
)

// An Entry is one path of a set.
type Entry struct {
	// Path is absolute, and has no link in its directories.
	Path rawtext.String `json:"path"`
	Kind Kind           `json:"kind,omitempty"`
	// Now is what the run left there, and Base what the host had when the set was sealed.
	Now  node `json:"now,omitzero"`
	Base node `json:"base,omitzero"`
	// Stale says that the host changed it while the run went on.
	Stale bool `json:"stale,omitempty"`
}

type node struct {
	Type Type `json:"type"`
	// Mode has the twelve bits of chmod(2).
	Mode uint32 `json:"mode"`
	Size int64  `json:"size,omitempty"`
	// Stamp changes with the host's file, and Digest with what git's index has staged.
	Stamp  string `json:"stamp,omitempty"`
	Digest string `json:"digest,omitempty"`
}

func (e *Entry) path() string { return string(e.Path) }

// Type is that of what the run left, or of what it deleted.
func (e *Entry) Type() Type { return cmp.Or(e.Now.Type, e.Base.Type) }

// record is set.json.
type record struct {
	Version   int            `json:"version"`
	Workspace rawtext.String `json:"workspace"`
	Began     time.Time      `json:"began"`
	// Roots are the paths that have a layer.
	Roots []rawtext.String `json:"roots"`
	Walls walls            `json:"walls"`
	// Entries is sorted, with each directory before what it holds.
	Sealed  bool     `json:"sealed"`
	Entries []*Entry `json:"entries"`
	// Applying is set from before the first step of an apply until after its last.
	Applying *journal `json:"applying,omitempty"`
}

// walls are those of the run's Plan that lay in its writable directories.
type walls struct {
	Granted   []rawtext.String `json:"granted"`
	Guarded   []rawtext.String `json:"guarded"`
	Pins      []rawtext.String `json:"pins"`
	Unguarded []rawtext.String `json:"unguarded"`
}

type journal struct {
	Paths  []rawtext.String `json:"paths"`
	Forced bool             `json:"forced,omitempty"`
	// Closed holds the modes to give back to the directories that are opened up meanwhile.
	Closed []closedFolder `json:"closed,omitempty"`
}

type closedFolder struct {
	Path rawtext.String `json:"path"`
	Mode uint32         `json:"mode"`
}

// Summarise counts entries by kind.
func Summarise(entries []*Entry) string {
	counts := map[Kind]int{}
	for _, e := range entries {
		counts[e.Kind]++
	}
	var parts []string
	for _, kind := range []Kind{Added, Changed, Deleted, Mode} {
		if label := strings.Replace(string(kind), string(Mode), "with a new mode", 1); counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], label))
		}
	}
	return strings.Join(parts, ", ")
}

// Relative returns a path from the workspace, if it lies there.
func Relative(path, workspace string) string {
	if relative, err := filepath.Rel(workspace, path); err == nil && paths.Within(path, workspace) {
		return relative
	}
	return path
}
