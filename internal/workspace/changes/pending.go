package changes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A Head describes a set that has not been opened.
type Head struct {
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	Began     time.Time `json:"began"`
	// Changes counts the changes, and is zero while the run goes on.
	Changes int  `json:"changes"`
	Running bool `json:"running"`
	// Error says why it cannot be opened.
	Error string `json:"error,omitempty"`
}

// Pending lists the sets, oldest first. It seals those whose run was killed.
func Pending(stateDir state.Dir) (heads []Head, err error) {
	entries, err := os.ReadDir(stateDir.ChangeSets())
	if stateDir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		s, err := open(stateDir, entry.Name())
		head := Head{ID: s.ID(), Workspace: string(s.Workspace), Began: s.Began, Changes: len(s.Changes())}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, state.ErrBusy):
			head.Running = !s.Sealed
		case err != nil:
			head.Error = err.Error()
			s.placeUnread(&head)
		default:
			s.Close()
		}
		heads = append(heads, head)
	}
	slices.SortFunc(heads, func(a, b Head) int { return a.Began.Compare(b.Began) })
	return heads, err
}

// placeUnread fills in what the head of a set lacks because its record could not be read.
func (s *Set) placeUnread(head *Head) {
	text, _ := os.ReadFile(s.workspacePath()) // Without it, the workspace stays unknown.
	if workspace, isWhole := strings.CutSuffix(string(text), "\n"); isWhole && filepath.IsAbs(workspace) {
		head.Workspace = workspace
	}
	if !head.Began.IsZero() {
		return
	}
	// The layers are made as the run begins. A set of unknown age counts as the newest.
	head.Began = time.Now()
	if info, err := os.Lstat(filepath.Join(string(s.dir), "layers")); err == nil {
		head.Began = info.ModTime()
	}
}

// Newest returns the id of the last set of the innermost workspace that holds dir, or "". A set that cannot be
// opened counts too, even if its workspace is unknown, so that no older set is taken in its place.
func Newest(stateDir state.Dir, dir string) (id string, err error) {
	heads, err := Pending(stateDir)
	workspace := ""
	for _, head := range heads {
		if head.Workspace == "" {
			id = head.ID
		} else if paths.Within(dir, head.Workspace) && len(head.Workspace) >= len(workspace) {
			id = head.ID
			workspace = head.Workspace
		}
	}
	return id, err
}

// IsID reports whether a word has the form of a change set's id.
func IsID(word string) bool { return len(word) == 8 && strings.Trim(word, "0123456789abcdef") == "" }
