package gitrepo

import (
	"encoding/binary"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// maxListed is the number of directories within which a HiddenSearch goes deeper than Find.
	maxListed = 300
	// minRemembered is the number of directories from which it pays to remember that they hold nothing.
	minRemembered = 20
	// memoHeader starts a memo, and has its format's version. Eight bytes follow for each directory.
	memoHeader = "cordon search 2\n"
	// settleTime exceeds the tick of any file system's clock. A directory that changed since then could
	// change again, and keep its time.
	settleTime = 2 * time.Second
)

// A HiddenSearch looks for the paths whose names start with a dot and are wanted. It looks in every directory
// that Find looks in, and then in each further level that keeps the total within maxListed.
type HiddenSearch struct {
	Root  string
	Found []string
	// HasPackages says that it came across a node_modules or a virtual environment.
	HasPackages bool
	// Empty holds directories in which nothing was found, and beneath which Find would not look either.
	Empty map[string]bool
	// Memo lets the next search for the same names skip the directories that held nothing, and have not
	// changed. It is nil if the earlier one still serves.
	Memo []byte

	wanted  func(name string) bool
	settled time.Time
	// earlier and remembered hold the stamps of the directories in which the last search, and this one, found nothing.
	earlier, remembered map[uint64]bool
}

// FindHidden searches root. memo is that of an earlier search, or else anything.
func FindHidden(root string, wanted func(name string) bool, memo string) *HiddenSearch {
	s := &HiddenSearch{
		Root: root, wanted: wanted, settled: time.Now().Add(-settleTime), earlier: parseMemo(memo),
	}
	s.Empty = make(map[string]bool, len(s.earlier))
	s.remembered = make(map[uint64]bool, len(s.earlier))
	listed := 0
	level := []string{root}
	for depth := 0; len(level) > 0 && (depth <= searchDepth || listed+len(level) <= maxListed); depth++ {
		listed += len(level)
		isLast := depth >= searchDepth && listed >= maxListed
		var next []string
		for _, dir := range level {
			next = append(next, s.visit(dir, isLast)...)
		}
		level = next
	}
	slices.Sort(s.Found)
	if len(s.remembered) >= minRemembered && !maps.Equal(s.remembered, s.earlier) {
		s.Memo = []byte(memoHeader)
		for stamp := range s.remembered {
			s.Memo = binary.LittleEndian.AppendUint64(s.Memo, stamp)
		}
	}
	return s
}

func parseMemo(memo string) map[uint64]bool {
	stamps := make(map[uint64]bool, len(memo)/8)
	if body, isKnown := strings.CutPrefix(memo, memoHeader); isKnown {
		for rest := []byte(body); len(rest) >= 8; rest = rest[8:] {
			stamps[binary.LittleEndian.Uint64(rest)] = true
		}
	}
	return stamps
}

// visit returns the subdirectories to search. isLast says that the search goes no deeper.
func (s *HiddenSearch) visit(path string, isLast bool) (next []string) {
	stamp, changed := dirStamp(path)
	if isLast {
		stamp = ^stamp // Here a directory counts as empty even if it has subdirectories.
	}
	isSettled := !changed.IsZero() && changed.Before(s.settled)
	if isSettled && s.earlier[stamp] {
		s.remembered[stamp] = true
		s.Empty[path] = true
		return nil
	}
	foundBefore := len(s.Found)
	hasPackages := false
	dir, subdirs, err := currentDir.list(path, func(name string) {
		if name[0] != '.' {
			hasPackages = true
			s.HasPackages = true
		} else if s.wanted(name) {
			s.Found = append(s.Found, filepath.Join(path, name))
		}
	})
	if err != nil {
		return nil
	}
	dir.close()
	for _, name := range subdirs {
		if name != ".git" && name != "node_modules" && !isLast {
			next = append(next, path+string(filepath.Separator)+name)
		}
	}
	if isSettled && len(next) == 0 && len(s.Found) == foundBefore && !hasPackages {
		s.remembered[stamp] = true
	}
	return next
}
