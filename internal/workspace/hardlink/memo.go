package hardlink

import (
	"maps"
	"os"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

const (
	// maxRoots bounds the roots that are remembered besides those of the current run.
	maxRoots = 16
	// minRemembered is the number of directories from which it pays to save a memo that has no package directory.
	minRemembered = 20
)

// A memo is what earlier scans have learned about a workspace's writable directories.
type memo struct {
	// path is empty if the memo cannot be saved.
	path      string
	isChanged bool

	roots map[string]*dir
	// holders has the stamp of each directory with a name of a file whose names are all writable. They still are
	// while no holder has changed, and the area has the key areaKey.
	holders map[string]uint64
	areaKey uint64
	// hints lists the directories that were holders when the memo was last checked or loaded.
	hints []string
}

// A dir is what a directory held when it had this stamp. A stamp of zero matches none.
type dir struct {
	name  string
	stamp uint64
	// subdirs is sorted by name.
	subdirs []*dir
	isVenv  bool
	// isChecked says that its files were looked at, and hasLinks that one had several names.
	isChecked, hasLinks bool
	// sample is set in an outermost package directory. It is the relative path of a file that had one name.
	sample string
}

// loadMemo returns an empty memo if the saved one is missing, damaged or of another version.
func loadMemo(p *plan.Plan) *memo {
	path := ""
	var data []byte
	if p.State != "" {
		path = p.State.Store(p.Workspace).LinkMemo()
		data, _ = os.ReadFile(path) // Without one, all is listed.
	}
	m := decodeMemo(data)
	m.path = path
	m.hints = slices.Collect(maps.Keys(m.holders))
	return m
}

func (m *memo) save() {
	if !m.isChanged || m.path == "" {
		return
	}
	m.isChanged = false
	count := 0
	hasPackages := false
	m.eachDir(func(d *dir) {
		count++
		hasPackages = hasPackages || d.isChecked
	})
	if hasPackages || count >= minRemembered || len(m.holders) > 0 {
		_ = outfile.WriteAtomically(m.path, m.encode(), 0o600) // If it is lost, the next start is only slower.
	}
}

func (m *memo) eachDir(do func(*dir)) {
	var walk func(*dir)
	walk = func(d *dir) {
		do(d)
		for _, sub := range d.subdirs {
			walk(sub)
		}
	}
	for _, root := range m.roots {
		walk(root)
	}
}

func (m *memo) root(path string) *dir {
	if m.roots[path] == nil {
		m.roots[path] = &dir{name: path}
	}
	return m.roots[path]
}

// checkHolders has the files with several names looked at again, if one of those names may have left the area.
func (m *memo) checkHolders(area *area, w *watcher) {
	if len(m.roots) > len(area.roots)+maxRoots {
		maps.DeleteFunc(m.roots, func(root string, _ *dir) bool { return !slices.Contains(area.roots, root) })
	}
	m.hints = slices.Collect(maps.Keys(m.holders))
	for _, path := range m.hints {
		w.addPath(path)
	}
	if m.areaKey == area.key && !slices.ContainsFunc(m.hints, m.hasHolderChanged) {
		return
	}
	m.areaKey = area.key
	clear(m.holders)
	m.eachDir(func(d *dir) {
		if d.hasLinks {
			d.stamp = 0
		}
	})
}

func (m *memo) hasHolderChanged(path string) bool {
	info, err := lstat(path)
	return err != nil || m.holders[path] == 0 || info.stamp(time.Now()) != m.holders[path]
}

// addHolders notes the directories of files. One that is known keeps its stamp, on which other files rely.
func (m *memo) addHolders(files []File, settled time.Time) {
	for path := range byDirectory(files) {
		if _, isKnown := m.holders[path]; isKnown {
			continue
		}
		info, _ := lstat(path) // After an error, its stamp is zero.
		m.holders[path] = info.stamp(settled)
		m.isChanged = true
	}
}

func (m *memo) watchHolders(w *watcher) {
	for path := range m.holders {
		w.addPath(path)
	}
}
