package changes

import (
	"errors"
	"io/fs"
	"os"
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
	// Changes counts them, and is zero while the run goes on.
	Changes int  `json:"changes"`
	Running bool `json:"running"`
	// Error says why it cannot be opened.
	Error string `json:"error,omitempty"`
}

// Pending lists the sets, oldest first. It seals those whose run was killed.
func Pending(folder state.Dir) (heads []Head, err error) {
	entries, err := os.ReadDir(folder.ChangeSets())
	if folder == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		s, err := open(folder, entry.Name())
		head := Head{ID: s.ID(), Workspace: string(s.Workspace), Began: s.Began, Changes: len(s.Changes())}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, state.ErrBusy):
			head.Running = !s.Sealed
		case err != nil:
			head.Error = err.Error()
		default:
			s.Close()
		}
		heads = append(heads, head)
	}
	slices.SortFunc(heads, func(a, b Head) int { return a.Began.Compare(b.Began) })
	return heads, err
}

// Newest returns the id of the last set of the innermost workspace that holds dir, or "".
func Newest(folder state.Dir, dir string) (id string, err error) {
	heads, err := Pending(folder)
	workspace := ""
	for _, head := range heads {
		if paths.Within(dir, head.Workspace) && len(head.Workspace) >= len(workspace) {
			id, workspace = head.ID, head.Workspace
		}
	}
	return id, err
}

// IsID reports whether a word has the shape of one.
func IsID(word string) bool { return len(word) == 8 && strings.Trim(word, "0123456789abcdef") == "" }
