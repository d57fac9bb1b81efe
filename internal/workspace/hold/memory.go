package hold

import (
	"crypto/sha256"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const (
	// Past these bounds, the oldest are dropped.
	maxMarks   = 100_000
	maxWritten = 50_000
	maxReverts = 10_000
	maxSettled = 10_000
	maxHidden  = 1000
	// settledAge is how long a run may go on and still learn of a settlement.
	settledAge = 14 * 24 * time.Hour
)

// A memory is the directory in which holding keeps what outlasts a run. The empty one keeps nothing.
// What it fails to keep can only make a later run hold more, or let through what git has.
type memory string

func memoryIn(dir state.Dir) memory {
	if dir == "" {
		return ""
	}
	return memory(filepath.Join(dir.Held(), strconv.Itoa(formatVersion)))
}

func (m memory) path(kind, name string) string { return filepath.Join(string(m), kind, name) }

func (m memory) put(kind, name string, data []byte) {
	if m != "" && os.MkdirAll(m.path(kind, ""), 0o700) == nil {
		_ = outfile.WriteAtomically(m.path(kind, name), data, 0o600)
	}
}

func (m memory) has(kind, name string) bool { return m != "" && exists(m.path(kind, name)) }

// list returns the files of a kind, newest first.
func (m memory) list(kind string) (files []fs.FileInfo) {
	if m == "" {
		return nil
	}
	entries, _ := os.ReadDir(m.path(kind, "")) // There may be none.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}

// prune keeps the memory within its bounds. It lists it at most once an hour.
func (m memory) prune() {
	if info, err := os.Stat(m.path("", "pruned")); m == "" || err == nil && time.Since(info.ModTime()) < time.Hour {
		return
	}
	m.put("", "pruned", nil)
	bounds := map[string]int{
		heldMarks: maxMarks, writtenMarks: maxWritten, reverts: maxReverts, "settled": maxSettled, "hidden": maxHidden,
	}
	for kind, most := range bounds {
		for i, file := range m.list(kind) {
			if i >= most || kind == "settled" && time.Since(file.ModTime()) > settledAge {
				os.RemoveAll(m.path(kind, file.Name()))
			}
		}
	}
}

// Refuses implements undo.Inspector. An undo would write held content where a run began while that lay there.
func (h *Holder) Refuses(path string, n *tree.Node) bool {
	return leaf(n) != nil && memoryIn(h.State).has(heldMarks, versionMark(path, n, n.Hash))
}

// Accept implements undo.Inspector. What steps write is then not held, whichever runs go on.
func (h *Holder) Accept(steps []apply.Step) {
	m := memoryIn(h.State)
	for _, step := range steps {
		if step.Node.Is(tree.Directory) || !h.AcceptsAll && !mayCount(step.Path) {
			continue
		}
		m.unmark(step.Path, step.Node, step.Open)
		m.settle(step, time.Time{})
	}
}

// A settlement says what cordon has put or left at a path. To a run that went on at the time, that is the
// earlier content.
type settlement struct {
	Path rawtext.String `json:"path"`
	Node *tree.Node     `json:"node,omitempty"`
	At   time.Time      `json:"at"`
	// Since is the start of the run that it comes from, and zero for the user's own act. An older run knows better.
	Since time.Time `json:"since,omitzero"`
}

func (m memory) settle(step apply.Step, since time.Time) {
	s := settlement{Path: rawtext.String(step.Path), At: time.Now(), Since: since}
	if step.Node != nil {
		s.Node = new(*step.Node)
	}
	if s.Node.Is(tree.File) {
		content, isRead := []byte(step.Text), true
		if step.Open != nil {
			content, isRead = read(step.Node, step.Open)
		}
		if !isRead {
			return
		}
		s.Node.Hash, s.Node.Size = sha256.Sum256(content), int64(len(content))
		m.put("settled", s.Node.Hash.String(), content)
	}
	data, _ := json.Marshal(s) // It holds only strings, numbers and times.
	m.put("settled", state.Key(step.Path)+".json", data)
	m.prune()
}

func (m memory) openSettled(s settlement) (*os.File, error) {
	return os.Open(m.path("settled", s.Node.Hash.String()))
}

// settledSince returns, by path, the settlements that apply to a run which began at a time.
func (m memory) settledSince(began time.Time) map[string]settlement {
	earliest := began.Add(-2 * time.Second) // A file system's times may be in whole seconds.
	if info, err := os.Stat(m.path("settled", "")); m == "" || err != nil || info.ModTime().Before(earliest) {
		return nil
	}
	found := map[string]settlement{}
	for _, file := range m.list("settled") {
		if file.ModTime().Before(earliest) || filepath.Ext(file.Name()) != ".json" {
			continue
		}
		var s settlement
		data, _ := os.ReadFile(m.path("settled", file.Name())) // Without it, the run's own scan counts.
		if json.Unmarshal(data, &s) == nil && s.At.After(began) && !s.Since.After(began) {
			found[string(s.Path)] = s
		}
	}
	return found
}

func (m memory) hidden(workspace string) []string {
	if m == "" {
		return nil
	}
	var list []rawtext.String
	if data, err := os.ReadFile(m.path("hidden", state.Key(workspace))); err == nil {
		_ = json.Unmarshal(data, &list) // A damaged list is made anew.
	}
	return rawtext.Convert[string](list)
}

// remember adds to a workspace's hidden paths.
func (m memory) remember(workspace string, more []string) {
	if len(more) == 0 {
		return
	}
	all := slices.Concat(m.hidden(workspace), more)
	slices.Sort(all)
	all = slices.Compact(all)
	if len(all) > maxHidden {
		all = slices.DeleteFunc(all, func(path string) bool { return !exists(path) })
	}
	data, _ := json.Marshal(rawtext.Convert[rawtext.String](all[:min(len(all), maxHidden)])) // It holds only strings.
	m.put("hidden", state.Key(workspace), data)
}
