package layer

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A Change is what the command has done to one guarded path.
type Change struct {
	Path string
	// Before and After are nil for nothing. The content of a file is in BeforeFile or AfterFile.
	Before, After         *tree.Node
	BeforeFile, AfterFile string
	// OnHost says that the host has After. Otherwise that is a draft.
	OnHost bool
	// IsGitConfig marks a draft that differs from Before by the withheld edits.
	IsGitConfig bool
}

// Writes are what the command has done to guarded paths.
type Writes struct {
	// Changes are sorted by path.
	Changes []Change
	// Released lists the guards that it has removed.
	Released []rawtext.String
}

// IsReleased reports whether path lies at or beneath a guard that the command has removed.
func (w Writes) IsReleased(path string) bool {
	return slices.ContainsFunc(w.Released, func(dir rawtext.String) bool { return paths.Within(path, string(dir)) })
}

// Take calls judge, and forgets the changes but for those whose paths it returns. If the command goes on, the drafts
// that it has open are left for later. Its writes wait meanwhile, so judge must call no method of l.
func (l *Layer) Take(goesOn bool, judge func(Writes) (postponed []string)) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	writes := Writes{Released: l.label.Released}
	var taken []string
	open := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(l.entries)) {
		change, isCommands, describeErr := l.changeOf(l.entries[path])
		err = errors.Join(err, describeErr)
		isOpen := goesOn && change.After.Is(tree.File) && hasWriter(change.AfterFile)
		if describeErr != nil || isOpen && !change.OnHost {
			continue
		}
		taken = append(taken, path)
		open[path] = isOpen && isCommands
		l.written[path] = true
		if isCommands && !tree.Same(change.Before, change.After) {
			writes.Changes = append(writes.Changes, change)
		}
	}
	postponed := judge(writes)
	for _, path := range taken {
		// A file that is held has left the host, so its writer reaches nothing. One that has passed is judged again.
		if slices.Contains(postponed, path) || open[path] && hasWriter(path) {
			continue
		}
		if l.Hide != nil && l.entries[path].Place == inDraft {
			l.Hide(path, l.file(path, draftSuffix))
		} else if l.Hide != nil && l.entries[path].Place == inConfig {
			l.Hide(path, l.file(path, viewSuffix))
		}
		l.forget(path)
	}
	return err
}

// changeOf also reports whether the change is still the command's, and the user has not written over it.
func (l *Layer) changeOf(e *entry) (_ Change, isCommands bool, err error) {
	path := string(e.Path)
	c := Change{Path: path, Before: e.Before, BeforeFile: l.file(path, beforeSuffix), AfterFile: path}
	c.OnHost, c.IsGitConfig = e.Place == onHost, e.Place == inConfig
	if !c.OnHost {
		c.AfterFile = l.file(path, draftSuffix)
	}
	if c.After, err = describe(c.AfterFile); err != nil || c.OnHost {
		return c, e.ownsHostFile(c.After), err
	}
	if c.After == nil {
		return c, false, nil
	}
	c.After.UID, c.After.GID = e.Before.UID, e.Before.GID
	if c.IsGitConfig {
		kept, keptErr := describe(c.BeforeFile)
		c.Before = new(*e.Before)
		c.Before.Hash, c.Before.Size = cmp.Or(kept, c.Before).Hash, cmp.Or(kept, c.Before).Size
		return c, true, keptErr
	}
	return c, true, nil
}
