package hold

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// A kind says why a path counts.
type kind int

const (
	ordinary kind = iota
	// harmless has a name that counts elsewhere.
	harmless
	// setting is one of the ProjectGuards, and watched anything else in a work tree or a home that the host runs.
	setting
	watched
	// onTheWay is a directory above one of those. Only a link there counts.
	onTheWay
	// The rest are git's own. A pointer is a .git that is no directory.
	pointer
	hook
	config
	commonDir
	todoList
	strategy
	legacyRemote
)

// gitFiles are those in a git directory through which git runs a program.
var gitFiles = map[string]kind{
	"hooks": hook, "config": config, "config.worktree": config, "commondir": commonDir,
	"rebase-merge/git-rebase-todo": todoList, "sequencer/todo": todoList,
	"rebase-merge/strategy": strategy, "sequencer/opts": strategy,
	"remotes": legacyRemote, "branches": legacyRemote,
}

// gitFileDirs are the directories in gitFiles.
var gitFileDirs = map[string]bool{"rebase-merge": true, "sequencer": true}

// A class says what a path is.
type class struct {
	kind kind
	// anchor is the file or directory that counts, and owner the project or git directory that it belongs to.
	anchor, owner string
}

// gitShapeNames are those that hasGitShape asks for, folded.
var gitShapeNames = []string{"head", "objects", "refs", "commondir", "worktrees"}

// hasGitShape reports whether a directory with these entries is one of git's. One that only serves its
// worktrees needs no HEAD.
func hasGitShape(has func(name string) bool) bool {
	return has("objects") && has("refs") && (has("HEAD") || has("worktrees")) || has("commondir") && has("HEAD")
}

func (s *survey) isGitDir(dir string) bool {
	is, isKnown := s.gitDirs[dir]
	if !isKnown {
		n, isScanned := s.scans.Find(dir)
		is = (!isScanned || n.Is(tree.Directory)) &&
			hasGitShape(func(name string) bool { return exists(tree.Join(dir, name)) })
		s.gitDirs[dir] = is
	}
	return is
}

func (s *survey) isIndex(path string) bool {
	return strings.EqualFold(filepath.Base(path), "index") && s.isGitDir(paths.Parent(path))
}

// isTelling reports whether a file may count for its own name.
func (s *survey) isTelling(name string) bool {
	folded := fold(name)
	return names().spellings[folded] != "" || s.spellings[folded] != "" || names().patterns[filepath.Ext(folded)] != nil
}

// classify says whether, and why, a file or link at path would count.
func (s *survey) classify(path string) class {
	root := s.rootOf(path)
	if root == "" || root == path || s.isUnguarded(path) {
		return class{kind: harmless}
	}
	path = respell(path, root, s.spellings)
	if c := s.classifyInGit(path, root); c.kind != ordinary {
		return c
	}
	project, anchor, isSetting := findSetting(path, root)
	if isSetting && !s.isInVendorDir(project, root) {
		return class{kind: setting, anchor: anchor, owner: project}
	}
	if anchor := s.watchedAround(path, root); anchor != "" {
		return class{kind: watched, anchor: anchor, owner: paths.Parent(anchor)}
	}
	holdsSettings := names().inside[filepath.Base(path)] != nil && !s.isInVendorDir(paths.Parent(path), root)
	switch {
	case s.ways[path], holdsSettings:
		return class{kind: onTheWay, anchor: path, owner: paths.Parent(path)}
	case isSetting:
		return class{kind: harmless}
	default:
		return class{}
	}
}

func (s *survey) watchedAround(path, root string) string {
	for dir := range upward(path) {
		if dir == root {
			break
		}
		if s.watched[dir] {
			return dir
		}
	}
	return ""
}

func (s *survey) classifyInGit(path, root string) class {
	if isDotGit(path) {
		return class{kind: pointer, anchor: path, owner: paths.Parent(path)}
	}
	for anchor := range upward(path) {
		if anchor == root {
			break
		}
		gitDir, name := paths.Parent(anchor), filepath.Base(anchor)
		k := gitFiles[name]
		if outer := filepath.Base(gitDir); gitFileDirs[outer] {
			k, gitDir = gitFiles[outer+"/"+name], paths.Parent(gitDir)
		} else if gitFileDirs[name] && anchor == path {
			k = onTheWay
		}
		switch {
		case k == ordinary, !isDotGit(gitDir) && !s.isGitDir(gitDir):
		case k == hook && strings.HasSuffix(path, ".sample") && !s.watched[path]:
			return class{kind: harmless}
		default:
			return class{kind: k, anchor: anchor, owner: gitDir}
		}
	}
	return class{}
}

// isInVendorDir reports whether a project lies, beneath root, among other people's or in what a tool has made.
func (s *survey) isInVendorDir(project, root string) bool {
	for dir := range upward(project) {
		if len(dir) <= len(root) {
			break
		}
		name := filepath.Base(dir)
		n := s.scans.At(dir)
		if slices.Contains(defaults.VendorDirs, name) || slices.Contains(defaults.RemadeDirs, name) ||
			n != nil && n.LeftOut {
			return true
		}
	}
	return false
}
