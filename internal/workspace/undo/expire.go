package undo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

const (
	// maxRuns bounds a workspace's runs, since each that changes something reads the first line of all.
	maxRuns = 500
	// A sweep reads every scan and run. It is due after sweepInterval, or once the garbage exceeds maxGarbage or
	// one garbageShare of MaxSize.
	sweepInterval = 24 * time.Hour
	maxGarbage    = 256 << 20
	garbageShare  = 4
)

// expire removes the runs past newest's bounds, but never that one. kept is the size of the files as they are now.
func (l Log) expire(newest *Run, kept int64) {
	var freed int64
	// Runs that only used the network are counted apart, so that they push out none that can be undone.
	counts := map[bool]int{}
	for _, r := range l.saved() {
		kept += r.Bytes
		counts[r.HasChanges()]++
		isPastBounds := counts[r.HasChanges()] > maxRuns || kept > newest.MaxSize || time.Since(r.Ended) > newest.MaxAge
		if isPastBounds && r.ID != newest.ID && os.Remove(l.runPath(r.ID)) == nil {
			freed += r.Bytes
		}
	}
	l.addGarbage(freed)
}

// addGarbage counts bytes that nothing may refer to any more. A count that is lost only delays a sweep.
func (s Store) addGarbage(bytes int64) {
	if bytes > 0 {
		_ = os.WriteFile(s.path("garbage"), strconv.AppendInt(nil, s.garbage()+bytes, 10), 0o600)
	}
}

func (s Store) garbage() int64 {
	text, _ := os.ReadFile(s.path("garbage")) // Without it there is none.
	bytes, _ := strconv.ParseInt(string(text), 10, 64)
	return bytes
}

// sweepIfDue removes what has expired in any workspace, and the objects that nothing refers to. It does nothing
// while another cordon stores objects. The time of the lock's file is that of the last sweep.
func (s Store) sweepIfDue(maxSize int64) {
	info, err := os.Stat(s.path("lock"))
	tolerated := min(maxGarbage, maxSize/garbageShare)
	if err != nil || time.Since(info.ModTime()) < sweepInterval && s.garbage() <= tolerated {
		return
	}
	all, err := lock(string(s), state.IfFree)
	if err != nil {
		return
	}
	defer all.Close()
	_ = os.Chtimes(all.Name(), time.Time{}, time.Now()) // If this fails, the next run sweeps again.
	os.RemoveAll(s.path("garbage"))
	removeOlder(s.path("told"), defaults.UndoMaxAge)
	removeOlder(s.path("trees"), defaults.UndoMaxAge)
	// What cannot be read may refer to any object.
	if used, err := s.usedObjects(); err == nil {
		s.removeUnused(used)
	}
}

func removeOlder(dir string, age time.Duration) {
	entries, _ := os.ReadDir(dir) // It may not exist.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// usedObjects finds the objects that a scan or a run refers to, and removes the runs that have expired.
func (s Store) usedObjects() (map[string]bool, error) {
	used := map[string]bool{}
	use := func(_ string, n *tree.Node) {
		if !n.Hash.IsZero() {
			used[n.Hash.String()] = true
		}
	}
	key := strings.Repeat("?", len(state.Key("")))
	latest, _ := fs.Glob(os.DirFS(string(s)), "trees/"+key) // The patterns are well-formed.
	open, _ := fs.Glob(os.DirFS(string(s)), "runs/*/open/*/"+key)
	for _, name := range append(latest, open...) {
		top, _, err := loadScan(s.path(name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, tree.ErrDamaged) {
			return nil, err
		}
		top.Walk("", use)
	}
	for _, log := range s.logs() {
		for _, r := range log.saved() {
			maxAge := r.MaxAge
			if r.Err != nil {
				maxAge = defaults.UndoMaxAge
			}
			if time.Since(r.Ended) > maxAge {
				os.RemoveAll(log.runPath(r.ID))
				continue
			}
			changes, err := log.Changes(r.ID)
			if err != nil {
				return nil, err
			}
			for _, c := range changes {
				c.Before.Walk("", use)
				c.After.Walk("", use)
			}
		}
	}
	return used, nil
}

func (s Store) removeUnused(used map[string]bool) {
	_ = filepath.WalkDir(s.path("objects"), func(path string, entry fs.DirEntry, err error) error {
		// What cannot be listed now is left for the next sweep.
		if err == nil && !entry.IsDir() && !used[filepath.Base(filepath.Dir(path))+entry.Name()] {
			os.RemoveAll(path)
		}
		return nil
	})
}
