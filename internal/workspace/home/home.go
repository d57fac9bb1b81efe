package home

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

const (
	filesName = "home"
	// temporaryPrefix starts the name of a home that lasts for one run.
	temporaryPrefix = "run-"
)

// ErrInUse means that a moved home cannot be laid out without taking a directory from a running sandbox.
var ErrInUse = errors.New("another run is using it")

// A Place is the directory of one home, in a workspace's store.
type Place string

// Mounted returns the Place of the home that is mounted over the user's directory at original.
func Mounted(p *plan.Plan, original string) Place {
	return placeOf(p, state.Key(original), p.DiscardCache)
}

// Moved returns the Place of the home that HOME is moved to, in a backend without mounts.
func Moved(p *plan.Plan) Place { return placeOf(p, "moved", p.DiscardCache) }

// Spare returns the Place that serves one run if that of Moved gives ErrInUse.
func Spare(p *plan.Plan) Place { return placeOf(p, "moved", true) }

func placeOf(p *plan.Plan, name string, isTemporary bool) Place {
	if isTemporary {
		name = temporaryPrefix + p.RunID + "-" + name
	}
	return Place(p.State.Store(p.Workspace).Home(name))
}

// PlaceOf reverses Files.
func PlaceOf(files string) Place { return Place(filepath.Dir(files)) }

// Files returns the home directory itself.
func (p Place) Files() string { return filepath.Join(string(p), filesName) }

// Copy returns the file that has the text of the entry with this name.
func (p Place) Copy(name string) string { return filepath.Join(string(p), copyName(name)) }

func (p Place) isTemporary() bool {
	return strings.HasPrefix(filepath.Base(string(p)), temporaryPrefix)
}

// A Home is one run's hold on a Place.
type Home struct {
	Place
	// Original is the user's directory that it stands for.
	Original string

	root *os.Root
	// use locks the Place, and storeLock keeps that from being cleared.
	use, storeLock *os.File
	entries        []Entry
	// isAlone says, while the Home is opened, that no other run has it.
	isAlone bool

	mu sync.Mutex
	// reported holds the strays that NewStrays has returned, or that other runs had made before this one.
	reported []string
	// listedAt is the time of the directory's last change that NewStrays has seen.
	listedAt time.Time
}

// Open makes a home in store if need be, with entries in it.
func Open(store state.Store, place Place, original string, entries []Entry) (*Home, error) {
	storeLock, err := store.Use()
	if err != nil {
		return nil, err
	}
	h := &Home{Place: place, Original: original, storeLock: storeLock, entries: withParents(entries)}
	if err := h.open(); err != nil {
		h.release()
		return nil, fmt.Errorf("prepare the sandbox's home folder: %w; `cordon cache clear` starts it afresh", err)
	}
	return h, nil
}

func (h *Home) open() (err error) {
	h.root, err = os.OpenRoot(string(h.Place))
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(h.Files(), 0o700); err != nil {
			return err
		}
		h.root, err = os.OpenRoot(string(h.Place))
	}
	if err != nil {
		return err
	}
	return h.withLayout(func(made *layout) error {
		alone := h.isUnused()
		if h.use, err = state.Lock(string(h.Place), state.Shared); err != nil {
			return err
		}
		if alone {
			h.prune(made)
		} else if slices.ContainsFunc(h.entries, h.displacesDir) {
			return ErrInUse
		}
		h.isAlone = alone
		defer func() { h.isAlone = false }()
		if err := h.add(made); err != nil {
			return err
		}
		if !alone {
			h.closeMountPoints(made)
			h.reported = h.strays(made)
		}
		return nil
	})
}

// displacesDir reports whether a link would take the place of a directory that a command has made.
func (h *Home) displacesDir(entry Entry) bool {
	if entry.Kind != Link || entry.Text != filepath.Join(h.Original, entry.Name) {
		return false
	}
	info, err := os.Lstat(filepath.Join(h.Files(), entry.Name))
	return err == nil && info.IsDir()
}

// Add makes one more entry, or gives a Copy another text.
func (h *Home) Add(entry Entry) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	added := withParents([]Entry{entry})
	h.entries = slices.DeleteFunc(h.entries, func(old Entry) bool { return old.Name == entry.Name })
	for _, e := range added {
		if i, has := slices.BinarySearchFunc(h.entries, e.Name, compareToName); !has {
			h.entries = slices.Insert(h.entries, i, e)
		}
	}
	return h.withLayout(h.add)
}

// isUnused reports whether no run holds the home. The layout must be locked.
func (h *Home) isUnused() bool {
	lock, err := state.Lock(string(h.Place), state.IfFree)
	if err != nil {
		return false
	}
	lock.Close()
	return true
}

func (h *Home) release() {
	// Closing a nil file does nothing.
	h.use.Close()
	h.storeLock.Close()
	if h.root != nil {
		h.root.Close()
	}
}

// Release lets go of homes in which no command has run.
func Release(homes []*Home) {
	for _, h := range homes {
		h.release()
		if h.isTemporary() {
			_ = state.RemoveAll(string(h.Place)) // If this fails, a later run finds it abandoned.
		}
	}
}

// strays lists the names at the top that a command has made, and that the user would look for in the real home.
func (h *Home) strays(made *layout) (names []string) {
	found, err := os.ReadDir(h.Files())
	if errors.Is(err, fs.ErrPermission) && h.root.Chmod(filesName, 0o700) == nil {
		found, _ = os.ReadDir(h.Files()) // A command had closed it. What is missed now, a later run finds.
	}
	for _, file := range found {
		kind, isCordons := made.kinds[file.Name()]
		isAsMade := isCordons && file.Type() == kind.fileType()
		if !isAsMade && !plan.IsToolsOwn(file.Name(), file.IsDir()) {
			names = append(names, file.Name())
		}
	}
	return names
}

// NewStrays lists the strays that have appeared since Open or the last call.
func (h *Home) NewStrays() (names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A named sandbox asks after each command, and few of those change the directory.
	info, err := os.Stat(h.Files())
	if err != nil || info.ModTime().Equal(h.listedAt) {
		return nil
	}
	// A later change within the same tick of the file system's clock would leave the time as it is.
	if time.Since(info.ModTime()) > time.Second {
		h.listedAt = info.ModTime()
	}
	_ = h.withLayout(func(made *layout) error { // What is missed now, Close finds.
		all := h.strays(made)
		names = h.unreported(all)
		h.reported = all
		return nil
	})
	return names
}

func (h *Home) unreported(strays []string) []string {
	return slices.DeleteFunc(slices.Clone(strays), func(name string) bool { return slices.Contains(h.reported, name) })
}

// Removed lists the links at the top that a command has removed, in the belief that they were the user's files.
func (h *Home) Removed() (names []string) {
	found, err := os.ReadDir(h.Files())
	for _, entry := range h.entries {
		_, exists := slices.BinarySearchFunc(found, entry.Name, func(file fs.DirEntry, name string) int {
			return strings.Compare(file.Name(), name)
		})
		if err == nil && !exists && entry.Kind.fileType() == fs.ModeSymlink && filepath.Dir(entry.Name) == "." {
			names = append(names, entry.Name)
		}
	}
	return names
}

// Close lets go of the home. If no other run holds it, its strays are passed to take, which may move them out
// of Files. While another run may be using them they stay, and Close returns those that are new.
func (h *Home) Close(take func(names []string) error) (staying []string, err error) {
	defer h.release()
	err = h.withLayout(func(made *layout) error {
		h.use.Close()
		if !h.isUnused() {
			staying = h.unreported(h.strays(made))
			return nil
		}
		h.prune(made)
		if strays := h.strays(made); len(strays) > 0 {
			if err := take(strays); err != nil {
				staying = strays
				return err
			}
		}
		return nil
	})
	if err != nil || len(staying) > 0 || !h.isTemporary() {
		return staying, err
	}
	return nil, state.RemoveAll(string(h.Place))
}

// Abandoned opens the temporary homes beside h whose runs were killed.
func (h *Home) Abandoned() []*Home {
	if !h.isTemporary() {
		return nil
	}
	return adoptAll(filepath.Dir(string(h.Place)), Place.isTemporary)
}

// Unused opens each home in store that no run holds.
func Unused(store state.Store) []*Home {
	return adoptAll(store.Home(""), func(Place) bool { return true })
}

func adoptAll(dir string, wanted func(Place) bool) (found []*Home) {
	entries, _ := os.ReadDir(dir) // What is missed now, a later call finds.
	for _, entry := range entries {
		h := &Home{Place: Place(filepath.Join(dir, entry.Name()))}
		if wanted(h.Place) && h.adopt() {
			found = append(found, h)
		}
	}
	return found
}

// adopt takes a home that has been laid out, and that no run holds.
func (h *Home) adopt() (adopted bool) {
	var err error
	if h.root, err = os.OpenRoot(string(h.Place)); err != nil {
		return false
	}
	err = h.withLayout(func(made *layout) (err error) {
		if made.Original == "" || !h.isUnused() {
			return state.ErrBusy
		}
		h.Original = string(made.Original)
		for _, name := range slices.Sorted(maps.Keys(made.kinds)) {
			h.entries = append(h.entries, Entry{Name: name, Kind: made.kinds[name]})
		}
		h.use, err = state.Lock(string(h.Place), state.Shared)
		return err
	})
	if err != nil {
		h.release()
	}
	return err == nil
}
