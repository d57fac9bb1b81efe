package hold

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// builtInStrategies are the ways to merge for which git starts no program of that name.
var builtInStrategies = []string{"ort", "recursive", "resolve", "octopus", "ours", "subtree"}

// judgeInGit is judge for git's own files.
func (in *inspection) judgeInGit(h heldChange, class class) (_ heldChange, isHeld bool) {
	if class.kind == hook {
		h.anchor = h.Path
	}
	if h.After == nil {
		protects := class.kind == hook || class.kind == commonDir || filepath.Base(h.Path) == "config"
		return h, protects && in.isGitDir(class.owner)
	}
	if class.kind == pointer {
		return h, h.Before != nil || !in.isSafePointer(h.Change)
	}
	written, isRead := h.readAfter()
	if !isRead || !h.After.Is(tree.File) || len(h.Path) != len(class.anchor) && class.kind != hook {
		return h, true
	}
	switch class.kind {
	case config:
		return in.screenConfig(h, string(written))
	case commonDir:
		isUsual := strings.TrimSpace(string(written)) == "../.." && h.Before == nil &&
			filepath.Base(paths.Parent(class.owner)) == "worktrees" && in.isGitDir(gitrepo.CommonDir(class.owner))
		return h, !isUsual
	case todoList:
		return h.without(string(written), isExec)
	case strategy:
		return h.without(string(written), func(line string) bool { return namesStrategy(h.Path, line) })
	default:
		return h, true
	}
}

// isSafePointer reports whether a new .git leads, by no further link, to a git directory whose files are
// judged themselves, or that no command could write.
func (in *inspection) isSafePointer(c Change) bool {
	target := pointerTarget(c.Path)
	if !c.OnHost || target == "" {
		return false
	}
	loc, err := hostfs.LocateDir(target)
	if err != nil || len(loc.Links) > 0 || gitrepo.Open(paths.Parent(c.Path)).GitDir != loc.Path {
		return false
	}
	// Where a git directory was, the pointer must lead to that one, and not take its place.
	if in.Before.At(c.Path).Is(tree.Directory) && in.origin(loc.Path, loc.Path) != c.Path {
		return false
	}
	return in.isGitDir(loc.Path) && (in.rootOf(loc.Path) != "" || !in.isWritable(loc.Path))
}

func (in *inspection) screenConfig(h heldChange, written string) (_ heldChange, isHeld bool) {
	before, isRead := h.readBefore()
	if h.Before != nil && (!isRead || h.Before.Type != tree.File) || len(written) > changes.MaxConfigSize {
		return h, true
	}
	repository := changes.OwnerOfConfig(h.Path, in.holder.State, in.isInWritable)
	repository.Initial = string(before)
	repository.IsNew = h.Before == nil && !in.wasGitDir(gitrepo.CommonDir(repository.GitDir))
	inert, withheld, err := gitconfig.Screen(string(before), string(before), written, repository)
	if err != nil {
		return h, true
	}
	h.keys = withheld
	h.config = &changes.ConfigEdit{Base: rawtext.String(inert), Written: rawtext.String(written)}
	if h.Before != nil || inert != "" {
		h.inert = &inert
	}
	return h, len(withheld) > 0
}

// asConfigEdit is for a change whose Before is the host's config.
func (h heldChange) asConfigEdit() heldChange {
	before, _ := h.readBefore() // A config that is missing has no settings.
	if after, isRead := h.readAfter(); isRead && h.After.Is(tree.File) {
		h.config = &changes.ConfigEdit{Base: rawtext.String(before), Written: rawtext.String(after)}
	}
	return h
}

// without holds a file if it has lines that run a program, and that it did not have before. The host keeps the rest.
func (h heldChange) without(written string, runs func(line string) bool) (_ heldChange, isHeld bool) {
	before, _ := h.readBefore() // Without it, every such line is new.
	known := slices.Collect(strings.Lines(string(before)))
	var kept strings.Builder
	for line := range strings.Lines(written) {
		if !runs(line) || slices.Contains(known, line) {
			kept.WriteString(line)
		}
	}
	if kept.Len() > 0 || filepath.Base(h.Path) != "strategy" {
		h.inert = new(kept.String())
	}
	return h, kept.Len() < len(written)
}

func isExec(line string) bool {
	words := strings.Fields(line)
	return len(words) > 0 && (words[0] == "x" || strings.HasPrefix(words[0], "exec"))
}

// namesStrategy reports whether a line of the file at path may name a program to merge with.
func namesStrategy(path, line string) bool {
	line = strings.TrimSpace(line)
	if fold(filepath.Base(path)) == "opts" {
		// That is a config, in which a key may follow its section on one line.
		key, value, _ := strings.Cut(line, "=")
		if !strings.HasSuffix(fold(strings.TrimSpace(key)), "strategy") && !strings.ContainsAny(key, "[\"") ||
			line == "[options]" {
			return false
		}
		line = strings.TrimSpace(value)
	}
	return !slices.Contains(builtInStrategies, line)
}
