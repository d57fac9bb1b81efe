package changes

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// formatVersion is that of a set's directory.
const formatVersion = 2

// Kind says what happened to a path.
type Kind string

// The kinds.
const (
	Added   Kind = "added"
	Changed Kind = "changed"
	Deleted Kind = "deleted"
	// Mode is a change of the mode alone.
	Mode Kind = "mode"
	// unchanged is a directory that only leads to changes.
	unchanged Kind = ""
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
	// Links are the other names that the host's file has in the Roots. An apply does not reach those.
	Links []rawtext.String `json:"links,omitempty"`
	// Config, if set, makes the file's content when the set is opened.
	Config *ConfigEdit `json:"config,omitempty"`
}

// A node describes a file of any Type. The zero value is no file.
type node struct {
	Type tree.Type `json:"type"`
	// Mode has the twelve bits of chmod(2).
	Mode uint32 `json:"mode"`
	Size int64  `json:"size,omitempty"`
	// Stamp changes with the host's file, and Digest with what git's index has staged.
	Stamp  string `json:"stamp,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Hash, if set, takes the place of Stamp.
	Hash tree.Hash `json:"hash,omitzero"`
	// UID and GID are those of a held file.
	UID uint32 `json:"uid,omitempty"`
	GID uint32 `json:"gid,omitempty"`
}

func (e *Entry) path() string { return string(e.Path) }

// Type is that of what the run left, or of what it deleted.
func (e *Entry) Type() tree.Type { return cmp.Or(e.Now.Type, e.Base.Type) }

// A record is the content of set.json.
type record struct {
	Version   int            `json:"version"`
	Workspace rawtext.String `json:"workspace"`
	Began     time.Time      `json:"began"`
	// Roots are the paths that have a layer.
	Roots []rawtext.String `json:"roots"`
	// Homes are the home directories among the Roots that Adopt has added.
	Homes []rawtext.String `json:"homes,omitempty"`
	// Scanned says that each layer was given the tree of its root.
	Scanned      bool         `json:"scanned,omitempty"`
	Restrictions restrictions `json:"walls"`
	Sealed       bool         `json:"sealed"`
	// Held says that the entries would make the host run a program, and that to apply them is to accept that.
	Held bool `json:"held,omitempty"`
	// With is the id of the other set that the same run left, or "".
	With string `json:"with,omitempty"`
	// Configs holds git's configs as the run began, until the set is sealed. Dropped names, as PATH:KEY, the edits
	// of those that were left out then.
	Configs map[rawtext.String]rawtext.String `json:"configs,omitempty"`
	Dropped []rawtext.String                  `json:"dropped,omitempty"`
	// Entries is sorted, with each directory before what it holds.
	Entries []*Entry `json:"entries"`
	// Applying is set from before the first step of an apply until after its last.
	Applying *journal `json:"applying,omitempty"`
}

// restrictions are the rules of the run's Plan that lay in its writable directories.
type restrictions struct {
	Granted   []rawtext.String `json:"granted"`
	Guarded   []rawtext.String `json:"guarded"`
	Pins      []rawtext.String `json:"pins"`
	Unguarded []rawtext.String `json:"unguarded"`
}

// isValid reports whether a record that could be parsed also makes sense.
func (r *record) isValid() bool {
	isBad := func(e *Entry) bool {
		if e == nil || filepath.Clean(e.path()) != e.path() || r.rootOf(e.path()) == "" {
			return true
		}
		return !slices.Contains([]Kind{Added, Changed, Deleted, Mode, unchanged}, e.Kind) ||
			(e.Kind == Deleted) != (e.Now.Type == "")
	}
	return r.Version >= 1 && filepath.IsAbs(string(r.Workspace)) && !r.Began.IsZero() &&
		!slices.ContainsFunc(r.Entries, isBad)
}

// rootOf returns the innermost of Roots that holds path.
func (r *record) rootOf(path string) (root string) {
	for _, candidate := range r.Roots {
		if paths.Within(path, string(candidate)) && len(candidate) > len(root) {
			root = string(candidate)
		}
	}
	return root
}

// A journal lets the next apply complete one that was interrupted.
type journal struct {
	Paths  []rawtext.String `json:"paths"`
	Forced bool             `json:"forced,omitempty"`
	// Closed holds the modes to give back to the directories that are made writable meanwhile.
	Closed []closedDir `json:"closed,omitempty"`
}

type closedDir struct {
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
		label := string(kind)
		if kind == Mode {
			label = "with a new mode"
		}
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], label))
		}
	}
	return strings.Join(parts, ", ")
}

// Relative returns path relative to the workspace if it lies there, and else unchanged.
func Relative(path, workspace string) string {
	if relative, err := filepath.Rel(workspace, path); err == nil && paths.Within(path, workspace) {
		return relative
	}
	return path
}
