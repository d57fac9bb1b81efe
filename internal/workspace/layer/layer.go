package layer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const formatVersion = 1

// MaxFileSize bounds a guarded file that is copied or hashed while the command waits.
const MaxFileSize = 64 << 20

// The suffixes of a path's files.
const (
	entrySuffix  = ".json"
	beforeSuffix = ".before"
	draftSuffix  = ".draft"
	viewSuffix   = ".view"
)

// A Layer belongs to one sandbox. Any goroutine may call its methods.
type Layer struct {
	// Hide, if set, is told of each file that the command is no longer to see in place of the one at path.
	Hide func(path, file string)
	dir  string

	mu sync.Mutex
	// lock is nil until the directory is made.
	lock    *os.File
	label   label
	entries map[string]*entry
	// written holds every path at which the command has changed the host's files.
	written map[string]bool
}

type label struct {
	Version  int              `json:"version"`
	Released []rawtext.String `json:"released,omitempty"`
}

// A place says where the command's version of a path is.
type place string

const (
	onHost  place = "host"
	inDraft place = "draft"
	// inConfig is a draft of git's config. It has the host's settings, and those that were withheld.
	inConfig place = "config"
)

type entry struct {
	Path  rawtext.String `json:"path"`
	Place place          `json:"place"`
	// Before is nil if the host had nothing there.
	Before *tree.Node `json:"before,omitempty"`
	// Left is the hash of the file on the host once the command had closed it. A later change is the user's.
	Left tree.Hash `json:"left,omitzero"`
	// Inode is that of the file which the command has made on the host. Another one there is the user's.
	Inode uint64 `json:"inode,omitempty"`
	// isShelved says that the command sees the host's file again, although the draft is kept.
	isShelved bool
	// isPolled says that a timer waits for the command to close the file.
	isPolled bool
}

// ownsHostFile reports whether what the host has now is the command's work.
func (e *entry) ownsHostFile(host *tree.Node) bool {
	switch {
	case e == nil, e.Place != onHost:
		return false
	case e.Left.IsZero():
		return e.Inode == 0 || host == nil || host.Inode == e.Inode
	default:
		return host.Is(tree.File) && host.Hash == e.Left
	}
}

// New returns the Layer of a run. It makes nothing.
func New(stateDir state.Dir, runID string) *Layer {
	l := &Layer{dir: stateDir.Drafts(runID), label: label{Version: formatVersion}}
	l.entries, l.written = map[string]*entry{}, map[string]bool{}
	return l
}

// Abandoned returns the Layer of a run that was killed, or nil if that had none.
func Abandoned(stateDir state.Dir, runID string) (l *Layer, err error) {
	l = New(stateDir, runID)
	if l.lock, err = state.Lock(l.dir, state.IfFree); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if err := l.load(); err != nil {
		l.lock.Close()
		return nil, err
	}
	return l, nil
}

func (l *Layer) load() error {
	files, err := os.ReadDir(l.dir)
	for _, file := range files {
		path := filepath.Join(l.dir, file.Name())
		e := &entry{}
		switch {
		case path == l.labelPath():
			err = errors.Join(err, readJSON(path, &l.label))
		case strings.HasSuffix(path, entrySuffix):
			err = errors.Join(err, readJSON(path, e))
			l.entries[string(e.Path)] = e
		}
	}
	if l.label.Version > formatVersion {
		return fmt.Errorf("a newer cordon wrote %s; upgrade to open it", l.dir)
	}
	return err
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return outfile.WriteAtomically(path, data, 0o600)
}

func (l *Layer) labelPath() string { return filepath.Join(l.dir, "layer.json") }

func (l *Layer) file(path, suffix string) string { return filepath.Join(l.dir, state.Key(path)+suffix) }

// prepare makes the directory, unless it is there.
func (l *Layer) prepare() (err error) {
	if l.lock != nil {
		return nil
	}
	if l.lock, err = state.LockNew(l.dir, state.Exclusive); err != nil {
		return err
	}
	return writeJSON(l.labelPath(), l.label)
}

func (l *Layer) save(e *entry) error {
	l.entries[string(e.Path)] = e
	return writeJSON(l.file(string(e.Path), entrySuffix), e)
}

// forget removes the entry first, so that a crash leaves none without its files.
func (l *Layer) forget(path string) {
	delete(l.entries, path)
	for _, suffix := range []string{entrySuffix, beforeSuffix, draftSuffix} {
		os.RemoveAll(l.file(path, suffix))
	}
}

// Release notes that the command has removed the guard at path. What it does there from now on is found by looking.
func (l *Layer) Release(path string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.prepare(); err != nil {
		return err
	}
	for other := range l.entries {
		if paths.Within(other, path) {
			l.forget(other)
		}
	}
	if slices.Contains(l.label.Released, rawtext.String(path)) {
		return nil
	}
	l.label.Released = append(l.label.Released, rawtext.String(path))
	return writeJSON(l.labelPath(), l.label)
}

// HasReached reports whether the command may have changed the host's file at a guarded path.
func (l *Layer) HasReached(path string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written[path] || Writes{Released: l.label.Released}.IsReleased(path)
}

// StartAnew forgets where the command has reached, for a sandbox whose guards have been resolved again.
func (l *Layer) StartAnew() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.written, func(path string, _ bool) bool { return l.entries[path] == nil })
	l.label.Released = nil
}

// IsDraft reports whether file is one that Open has handed out in place of the host's.
func (l *Layer) IsDraft(file string) bool {
	return paths.Parent(file) == l.dir && strings.HasSuffix(file, draftSuffix)
}

// IsEmpty reports whether the command sees every guarded file as the host has it.
func (l *Layer) IsEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries) == 0
}

// Draft returns the file that the command is to see in place of the one at path, or "".
func (l *Layer) Draft(path string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[path]; e != nil && e.Place == inDraft && !e.isShelved {
		return l.file(path, draftSuffix)
	}
	return ""
}

// Close removes the directory.
func (l *Layer) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.entries)
	if l.lock == nil {
		return nil
	}
	defer l.lock.Close()
	return os.RemoveAll(l.dir)
}
