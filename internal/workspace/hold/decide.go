package hold

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A heldChange is one that does not stay on the host as it is.
type heldChange struct {
	Change
	// anchor is the path to name, and keys the withheld keys of a config.
	anchor string
	keys   []string
	// inert, if set, is the text that the host gets in the place of Before.
	inert  *string
	config *changes.ConfigEdit
	// isStaged says that git's index has the new content.
	isStaged bool
}

// A decision is what to do about the changes of a Span.
type decision struct {
	held []heldChange
	// passed are the changes that are to be written to the host, and accepted those that count and stay there.
	passed, accepted []Change
	// postponed lists the paths that git may be halfway through.
	postponed []string
}

func (in *inspection) decide(layered []Change) (d decision) {
	var all []Change
	for _, c := range in.found {
		if !in.isUsers(c) && !slices.Contains(in.holder.asides, c.Path) {
			all = append(all, c)
		}
	}
	all = append(all, layered...)
	held := map[string]heldChange{}
	for _, c := range all {
		class := in.classOf(c)
		if class.kind <= harmless && c.OnHost {
			continue
		}
		c = in.withTrueBefore(c, class)
		if in.isFromPause(c) {
			d.accepted = append(d.accepted, c)
			continue
		}
		h, isHeld := in.judge(c, class)
		isHeld = isHeld || in.replacesUnsavedEdit(c)
		switch {
		case isHeld && c.OnHost && in.isInProgress(c, class):
			d.postponed = append(d.postponed, c.Path)
		case isHeld || !c.OnHost && !c.isBeforeOnHost():
			held[c.Path] = h
		case !c.OnHost:
			d.passed = append(d.passed, c)
		case !c.isNothing():
			d.accepted = append(d.accepted, c)
		}
	}
	in.holdObstacles(held)
	d.held = slices.SortedFunc(maps.Values(held), func(a, b heldChange) int { return cmp.Compare(a.Path, b.Path) })
	return d
}

func (in *inspection) classOf(c Change) class {
	found := in.classify(c.Path)
	switch {
	case !c.OnHost && (found.kind == ordinary || c.IsGitConfig):
		// The Plan has guarded it.
		return class{kind: watched, anchor: c.Path, owner: paths.Parent(c.Path)}
	case found.kind == onTheWay && !c.After.Is(tree.Link) && !c.After.Is(tree.Other):
		return class{}
	default:
		return found
	}
}

// isBeforeOnHost reports whether the host's file is still the one that a layered change began with.
func (c Change) isBeforeOnHost() bool {
	c.After, c.OpenAfter = current(c.Path)
	return c.keepsContent()
}

// withTrueBefore takes the earlier content from what cordon has since put there, or from where the run moved it.
func (in *inspection) withTrueBefore(c Change, class class) Change {
	if c.isLayered {
		return c
	}
	if _, isSettled := in.settlements[c.Path]; isSettled {
		c.Before, c.OpenBefore = in.earlier(c.Path)
		return c
	}
	if c.Before != nil || class.kind == pointer {
		return c
	}
	old := in.origin(c.Path, class.owner)
	if old == "" {
		return c
	}
	oldOwner := old[:len(old)-len(c.Path)+len(class.owner)]
	counted := in.wasGitDir(oldOwner)
	if class.kind <= onTheWay {
		counted = in.classify(old).kind == class.kind
	}
	if counted {
		c.Before, c.OpenBefore = in.earlier(old)
	}
	return c
}

// judge returns how to hold a change, and whether to.
func (in *inspection) judge(c Change, class class) (h heldChange, isHeld bool) {
	h = heldChange{Change: c, anchor: cmp.Or(class.anchor, c.Path)}
	if c.IsGitConfig {
		return h.asConfigEdit(), true
	}
	if class.kind <= harmless || c.isNothing() || c.After.Is(tree.Other) && !leadsToDir(c.Path) && c.Before == nil {
		return h, false
	}
	if c.After == nil && c.OnHost && h.restoringStep().Node == nil {
		return h, false // Nothing can be put back.
	}
	in.memory.unmark(c.Path, c.Before, c.OpenBefore)
	if class.kind > onTheWay {
		return in.judgeInGit(h, class)
	}
	return in.judgeInWorkTree(h, class)
}

// judgeInWorkTree is judge for any file but git's own.
func (in *inspection) judgeInWorkTree(h heldChange, class class) (_ heldChange, isHeld bool) {
	switch c := h.Change; {
	case class.kind == onTheWay && c.OnHost && isRegular(c.Path):
		return h, false
	case class.kind == setting && in.watchedAround(c.Path, "") == "" && in.isInDependency(c):
		return h, false
	case c.After == nil && in.isOwnerGone(class):
		return h, false
	case c.After == nil && in.isDeletedByGit(c), c.After != nil && in.isFromGit(c):
		in.memory.allowRevert(c)
		return h, false
	default:
		h.isStaged = !c.keepsContent() && in.isStaged(c)
		return h, !in.memory.takeRevert(c)
	}
}

func leadsToDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isOwnerGone reports whether a deletion is a part of that of a whole project.
func (in *inspection) isOwnerGone(class class) bool {
	owner := class.owner
	if class.kind != setting {
		for dir := range upward(owner) {
			if owner = dir; in.Before.At(tree.Join(dir, ".git")) != nil {
				break
			}
		}
	}
	// Git leaves the directory of a submodule that it empties.
	dotGit := tree.Join(owner, ".git")
	if owner != in.rootOf(dotGit) && in.Before.At(dotGit) != nil && len(listDir(owner)) == 0 {
		return true
	}
	return !paths.IsRoot(owner) && !onHost(owner).Is(tree.Directory) && !leadsToDir(owner)
}

// holdObstacles also holds what lies where an earlier file is to be put back.
func (in *inspection) holdObstacles(held map[string]heldChange) {
	hold := func(path string, n *tree.Node) {
		if _, isHeld := held[path]; !isHeld && leaf(n) != nil {
			in.add(path, nil, n)
			held[path] = heldChange{Change: in.found[path], anchor: path}
		}
	}
	for _, h := range slices.Collect(maps.Values(held)) {
		if !h.OnHost || h.Before == nil {
			continue
		}
		in.After.At(h.Path).Walk(h.Path, hold)
		for dir := range above(h.Path) {
			hold(dir, in.After.At(dir))
		}
	}
}

// isInProgress reports whether git may be halfway through a change, in a run that will be inspected later.
func (in *inspection) isInProgress(c Change, class class) bool {
	isBusy := class.kind == todoList || class.kind == strategy
	if found := in.checkoutAround(paths.Parent(c.Path)); found != nil && class.kind <= onTheWay {
		isBusy = exists(filepath.Join(found.GitDir, "index.lock"))
	}
	if !isBusy {
		return false
	}
	if in.GoesOn && (!in.IsOwn || in.holder.GitRuns == nil || in.holder.GitRuns()) {
		return true
	}
	since := in.OthersSince()
	// No other run would know a layered change from the user's own.
	return !c.isLayered && !since.IsZero() && in.changeTime(c).After(since)
}

// noteMovedWorkspace tells of a new checkout around the working directory, which the next run takes for its workspace.
func (in *inspection) noteMovedWorkspace() {
	dir := string(in.rules.Dir)
	for ; in.IsOwn && dir != in.workspace() && paths.Within(dir, in.workspace()); dir = paths.Parent(dir) {
		dotGit := tree.Join(dir, ".git")
		before, isKnown := in.Before.Find(dotGit)
		isNew := before == nil && isKnown && !slices.Contains(in.GitDirs, rawtext.String(dotGit))
		if isNew && exists(dotGit) && !in.holder.toldOfMove {
			in.holder.toldOfMove = true
			in.holder.notices = append(in.holder.notices, notice.WorkspaceMoved(dir))
		}
	}
}
