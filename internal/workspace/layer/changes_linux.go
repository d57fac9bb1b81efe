package layer

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A Change is what the command has done to one guarded path.
type Change struct {
	Path string
	// Before and After are nil for nothing. The content of a file is in BeforeFile or AfterFile, which Read opens.
	Before, After         *tree.Node
	BeforeFile, AfterFile string
	// OnHost says that the host has After. Otherwise that is a draft.
	OnHost bool
	// IsGitConfig marks a draft that differs from Before by the withheld edits.
	IsGitConfig bool
}

// Take passes the command's changes to hold, sorted by path, and forgets them unless that fails. Unless isOver says
// that no process is left, it keeps the files that are still being written. It returns the paths that had a draft.
// The command's writes wait meanwhile, so hold must call no method of l.
func (l *Layer) Take(isOver bool, hold func([]Change) error) (drafted []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var changes []Change
	var taken []*entry
	for _, path := range slices.Sorted(maps.Keys(l.entries)) {
		e := l.entries[path]
		change, isCommands, describeErr := l.changeOf(e)
		err = errors.Join(err, describeErr)
		if describeErr != nil || !isOver && change.After.Is(tree.File) && hasWriter(change.AfterFile) {
			continue
		}
		taken = append(taken, e)
		if isCommands && !tree.Same(change.Before, change.After) {
			changes = append(changes, change)
		}
	}
	if holdErr := hold(changes); holdErr != nil {
		return nil, errors.Join(err, holdErr)
	}
	for _, e := range taken {
		l.forget(string(e.Path))
		if e.Place != onHost {
			drafted = append(drafted, string(e.Path))
		}
	}
	return drafted, err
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
