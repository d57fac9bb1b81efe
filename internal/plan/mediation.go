package plan

import (
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
)

// The methods in this file serve a supervisor that performs system calls for a command.

// Restrictions returns the rules that are stricter than a writable directory around them.
func (p *Plan) Restrictions() Rules {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(rule Rule) bool { return !p.Restricts(rule) })
}

// Restricts reports whether a rule is among Restrictions.
func (p *Plan) Restricts(rule Rule) bool {
	return rule.Access < Cow && rule.Kind != KindSocket && rule.Kind != KindDevice && p.Rules.InWritable(rule.Path)
}

// HasGuards reports whether anything in a writable directory is restricted, or may come to be.
func (p *Plan) HasGuards() bool {
	return p.Named && len(p.Watch.Roots) > 0 || len(p.Watch.SetAside) > 0 || slices.ContainsFunc(p.Rules, p.Restricts)
}

// NeedsEveryRead reports whether a backend without mounts must perform each read of a file: to hide one in a
// writable directory, or to show a Text of which it has no copy.
func (p *Plan) NeedsEveryRead() bool {
	return slices.ContainsFunc(p.Rules, func(rule Rule) bool {
		if p.Restricts(rule) {
			return rule.Hides() || rule.HasText()
		}
		return rule.Kind == KindRedactedConfig || rule.Kind == KindRedacted && !p.HasCopy(rule)
	})
}

// ShowsFile reports whether a rule lets a command read one file of the host's, in a directory that is hidden.
// A Landlock rule for that holds only until the host replaces the file.
func (p *Plan) ShowsFile(rule Rule) bool {
	isPlain := rule.Kind == KindOrdinary ||
		rule.Kind == KindReplaced && !isInMovedHome(rule.Path, p.Home, p.Links, p.Rules.At)
	return rule.Access == Read && !rule.IsDir && isPlain && p.Rules.At(paths.Parent(rule.Path)).Hides() &&
		rule.Path != p.executable
}

func isConfigName(name string) bool { return name == "config" || name == "config.worktree" }

// IsGitConfig reports whether path is a guarded config of a git directory, whose inert keys a command may change.
func (p *Plan) IsGitConfig(path string) bool {
	if !p.Mediated || !isConfigName(filepath.Base(path)) || !slices.Contains(p.Watch.GitDirs, paths.Parent(path)) {
		return false
	}
	rule := p.Rules.At(path)
	isGuard := rule.Path == path && rule.Access == Read && rule.Origin == Default
	return (isGuard || slices.Contains(p.Watch.SetAside, path)) && p.Rules.At(paths.Parent(path)).Access == Write
}

// IsRemovable reports whether a rule guards a part of a repository that a command may remove: one that lies
// in a writable directory with its work tree, and is not that directory's own.
func (p *Plan) IsRemovable(rule Rule) bool {
	holder := paths.Parent(rule.Path)
	if !p.Mediated || rule.Access != Read || rule.Origin != Default || p.Rules.At(holder).Access != Write {
		return false
	}
	if filepath.Base(rule.Path) == ".git" {
		return !slices.Contains(p.Watch.Roots, holder)
	}
	isOwn := func(root string) bool {
		checkout := gitrepo.Open(root)
		return holder == root || holder == checkout.GitDir || holder == checkout.CommonDir
	}
	if !slices.Contains(p.Watch.GitDirs, holder) || slices.ContainsFunc(p.Watch.Roots, isOwn) {
		return false
	}
	top := gitrepo.WorkTree(holder)
	return top == "" || p.Rules.At(top).Access == Write
}

// Without returns p without the guards at and beneath a path, which a command has removed. What the command
// makes there is new, and is looked for after the run.
func (p *Plan) Without(removed string) *Plan {
	isGone := func(path string) bool { return paths.Within(path, removed) }
	next := *p
	next.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(rule Rule) bool {
		return isGone(rule.Path) && rule.Access == Read && rule.Origin == Default && rule.MayVanish
	})
	next.Pins = slices.DeleteFunc(slices.Clone(p.Pins), isGone)
	next.Watch.GitDirs = slices.DeleteFunc(slices.Clone(p.Watch.GitDirs), isGone)
	next.Watch.SetAside = slices.DeleteFunc(slices.Clone(p.Watch.SetAside), func(path string) bool {
		return isGone(path) && slices.Contains(p.Watch.GitDirs, paths.Parent(path))
	})
	return &next
}
