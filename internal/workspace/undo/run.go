package undo

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
	"github.com/cordon-sandbox/cordon/report"
)

// A Scope says what a restore point covers, and how much may be kept.
type Scope struct {
	Workspace rawtext.String `json:"workspace"`
	// Roots are the real paths to cover, none inside another unless Skip lies between. One may be missing.
	Roots []rawtext.String `json:"roots"`
	// Skip lists the paths in them that no command can reach.
	Skip []rawtext.String `json:"skip,omitempty"`
	// MaxAge and MaxSize bound what is kept for the workspace. The size is in bytes.
	MaxAge  time.Duration `json:"max_age"`
	MaxSize int64         `json:"max_size"`
	// Unlogged says that the scans only serve an Inspector. No Run is logged, and only what that needs is kept.
	Unlogged bool `json:"unlogged,omitempty"`
}

// ScopeOf returns the Scope that a Plan asks for.
func ScopeOf(workspace string, u plan.Undo) Scope {
	return Scope{
		Workspace: rawtext.String(workspace),
		Roots:     outermost(u.Roots, u.Skip),
		Skip:      rawtext.Convert[rawtext.String](u.Skip),
		MaxAge:    u.MaxAge,
		MaxSize:   u.MaxSize,
		Unlogged:  u.Disabled,
	}
}

// With returns s with the roots of more, which lie apart from its own.
func (s Scope) With(more Scope) Scope {
	s.Roots, s.Skip = slices.Concat(s.Roots, more.Roots), slices.Concat(s.Skip, more.Skip)
	return s
}

// rootOf returns the innermost root that holds path, or "".
func (s Scope) rootOf(path string) (root string) {
	for _, candidate := range s.Roots {
		if paths.Within(path, string(candidate)) && len(candidate) > len(root) {
			root = string(candidate)
		}
	}
	return root
}

// A Run is what happened between a restore point and the next scan.
type Run struct {
	Version int `json:"version"`
	report.Run
	Scope
	// Command is the first, and MoreCommands counts those that followed in a named sandbox.
	Command      []rawtext.String `json:"command"`
	MoreCommands int              `json:"more_commands,omitempty"`
	Began        time.Time        `json:"began"`
	Ended        time.Time        `json:"ended,omitzero"`
	// Status is the last command's exit status. It is nil if that still ran, or if cordon was killed.
	Status *int `json:"status"`
	// Undoes lists the runs that this one takes back, if it is an undo, at the paths Within or else everywhere.
	Undoes []string         `json:"undoes,omitempty"`
	Within []rawtext.String `json:"within,omitempty"`
	// Bytes is the size of the content that the changes replaced.
	Bytes int64 `json:"bytes"`
	// Network is what went through the proxy. A Run that has some is logged even if it changed nothing.
	Network *report.Network `json:"network,omitempty"`

	// Running says that the Run still goes on.
	Running bool `json:"-"`
	// Err says why the Run cannot be read. Only its ID and times are then set.
	Err error `json:"-"`
}

// IsID reports whether a word has the form of a Run's id.
func IsID(word string) bool { return len(word) == 8 && strings.Trim(word, "0123456789abcdef") == "" }

func newID() string {
	var id [4]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return fmt.Sprintf("%x", id)
}

// HasChanges reports whether the Run changed any path.
func (r *Run) HasChanges() bool { return r.Added+r.Changed+r.Deleted+r.Git > 0 }

func (r *Run) isUndo() bool { return len(r.Undoes) > 0 }

func (r *Run) succeeded() bool { return r.Status != nil && *r.Status == 0 }

// overlaps reports whether two runs went on at the same time.
func (r *Run) overlaps(other *Run) bool {
	return r.ID != other.ID && r.Began.Before(other.Ended) && other.Began.Before(r.Ended)
}

// A Log is the directory of one workspace's runs.
type Log struct {
	Store
	dir       string
	inspector Inspector
}

// Log returns that of a workspace, given by its real path. It may not exist.
func (s Store) Log(workspace string) Log {
	return Log{Store: s, dir: s.path("runs", state.Key(workspace))}
}

// LogAround returns the Log of the innermost workspace that holds dir and has runs, and that workspace. If there is
// none, the workspace is "". It needs no .git, which a run may have deleted, but does not look above one.
func (s Store) LogAround(dir string) (_ Log, workspace string) {
	for ; ; dir = paths.Parent(dir) {
		log := s.Log(dir)
		open, _ := os.ReadDir(filepath.Join(log.dir, "open")) // There may be none.
		if len(open) > 0 || len(log.saved()) > 0 {
			return log, dir
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || paths.IsRoot(dir) {
			return Log{}, ""
		}
	}
}

func (s Store) logs() (all []Log) {
	entries, _ := os.ReadDir(s.path("runs")) // There may be none.
	for _, entry := range entries {
		all = append(all, Log{Store: s, dir: s.path("runs", entry.Name())})
	}
	return all
}

// IsUndone reports whether the newest Run is an undo of the one with an id.
func (l Log) IsUndone(id string) bool {
	runs := l.saved()
	return len(runs) > 0 && slices.Contains(runs[0].Undoes, id)
}

const runSuffix = ".jsonl"

func (l Log) runPath(id string) string { return filepath.Join(l.dir, id+runSuffix) }

func (l Log) save(r *Run, changes []tree.Change) error {
	return writeFile(l.runPath(r.ID), func(file *os.File) error {
		out := bufio.NewWriter(file)
		encoder := json.NewEncoder(out)
		err := encoder.Encode(r)
		for _, change := range changes {
			err = errors.Join(err, encoder.Encode(change))
		}
		return errors.Join(err, out.Flush())
	})
}

// load reads a Run, and its changes only if they are wanted.
func (l Log) load(id string, withChanges bool) (r *Run, changes []tree.Change, err error) {
	file, err := os.Open(l.runPath(id))
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	r = &Run{}
	err = decoder.Decode(r)
	if r.Version > formatVersion {
		return nil, nil, fmt.Errorf("a newer cordon recorded the run %s; upgrade to read it", id)
	}
	for err == nil && withChanges && decoder.More() {
		var change tree.Change
		err = decoder.Decode(&change)
		changes = append(changes, change)
	}
	isWhole := !withChanges || len(changes) == r.Added+r.Changed+r.Deleted+r.Git
	if err != nil || r.ID != id || !isWhole {
		return nil, nil, fmt.Errorf("the record %s is damaged; remove it to get at the earlier runs", file.Name())
	}
	return r, changes, nil
}

// Changes returns what a Run changed, sorted by path.
func (l Log) Changes(id string) ([]tree.Change, error) {
	_, changes, err := l.load(id, true)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noSuchRun(id)
	}
	return changes, err
}

func noSuchRun(id string) error {
	return fmt.Errorf("this workspace has no run %.80q; `cordon log` lists them", id)
}

// saved lists the recorded runs, newest first.
func (l Log) saved() (runs []*Run) {
	entries, _ := os.ReadDir(l.dir) // There may be none.
	for _, entry := range entries {
		id, isRun := strings.CutSuffix(entry.Name(), runSuffix)
		if !isRun {
			continue
		}
		r, _, err := l.load(id, false)
		if err != nil {
			// It keeps its place in the order, so that no older run passes for the newest.
			info, statErr := entry.Info()
			if statErr != nil {
				continue
			}
			r = &Run{Run: report.Run{ID: id}, Began: info.ModTime(), Ended: info.ModTime(), Err: err}
		}
		runs = append(runs, r)
	}
	slices.SortFunc(runs, func(a, b *Run) int { return b.Ended.Compare(a.Ended) })
	return runs
}
