package hold

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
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

// A class says what a path is.
type class struct {
	kind kind
	// anchor is the file or directory that counts, and owner the project or git directory that it belongs to.
	anchor, owner string
}

// A survey knows which paths count, given the files as a scan has found them.
type survey struct {
	*rules
	scans tree.Forest
	// watched holds the real paths that count with all beneath them, and ways the directories above those.
	watched, ways map[string]bool
	// spellings holds the names in those, by their folded form.
	spellings map[string]string
	gitDirs   map[string]bool
}

func newSurvey(r *rules, scans tree.Forest) *survey {
	return &survey{
		rules: r, scans: scans, watched: map[string]bool{}, ways: map[string]bool{},
		spellings: map[string]string{}, gitDirs: map[string]bool{},
	}
}

// explore finds what the repositories' configs, and the links that count, lead to.
func (s *survey) explore() {
	for _, path := range s.Watched {
		s.watch(string(path))
	}
	var links, owners []string
	var visit func(path string, n *tree.Node)
	visit = func(path string, n *tree.Node) {
		if n.Is(tree.Link) {
			links = append(links, path)
		}
		for _, child := range n.Children {
			if strings.EqualFold(child.Name, ".git") || strings.EqualFold(child.Name, "HEAD") {
				owners = append(owners, path)
			}
			if child.Type != tree.File {
				visit(tree.Join(path, child.Name), child)
			}
		}
	}
	for path, top := range s.scans {
		if top != nil {
			visit(path, top)
		}
		if isDotGit(path) {
			owners = append(owners, paths.Parent(path))
		}
	}
	global, home := changes.GlobalGitConfig()
	for _, dir := range owners {
		s.watchConfigured(dir, global, home)
	}
	// A link's target may hold further links.
	for count := -1; count != len(links); {
		count = len(links)
		links = slices.DeleteFunc(links, s.watchTargets)
	}
}

// watchConfigured watches the hooks and the included files of a checkout or a bare repository.
func (s *survey) watchConfigured(dir string, global gitrepo.Config, home string) {
	files := gitrepo.Open(dir).ConfigFiles()
	if s.isGitDir(dir) && !isDotGit(dir) {
		files = append(files, filepath.Join(dir, "config"))
	}
	if len(files) == 0 {
		return
	}
	if target := pointerTarget(filepath.Join(dir, ".git")); target != "" {
		s.addWays(tree.Join(target, "HEAD"))
	}
	hooks := global.Values("core.hookspath")
	for _, file := range files {
		c := gitrepo.ReadConfig(file, home)
		hooks = append(hooks, c.Values("core.hookspath")...)
		for _, included := range c.Files[1:] {
			s.watchResolved(included, dir)
		}
	}
	for _, value := range hooks {
		hooksDir := gitrepo.ExpandPath(value, dir, home)
		if s.watchResolved(hooksDir, dir) {
			continue
		}
		for _, name := range defaults.GitHooks {
			s.watchResolved(tree.Join(hooksDir, name), dir)
		}
	}
}

// watchTargets watches what a link leads to, if the link counts, and reports whether it does.
func (s *survey) watchTargets(link string) bool {
	switch c := s.classify(link); c.kind {
	case ordinary, harmless:
		return false
	case onTheWay:
		for _, name := range names().inside[filepath.Base(c.anchor)] {
			s.watchResolved(tree.Join(link, name), link)
		}
	case pointer:
	default:
		s.watchResolved(link, link)
	}
	return true
}

// watchResolved watches where path leads, and the links on the way. It reports false, and watches only those,
// if that place holds from: it would make a whole project count.
func (s *survey) watchResolved(path, from string) bool {
	loc, err := hostfs.Locate(path)
	if err != nil {
		return true
	}
	for _, link := range loc.Links {
		s.watch(link.Path)
	}
	if paths.Within(from, loc.Path) {
		return false
	}
	s.watch(loc.Path)
	return true
}

func (s *survey) watch(path string) {
	s.watched[path] = true
	s.addWays(path)
}

func (s *survey) addWays(path string) {
	for dir := range upward(path) {
		s.ways[dir] = s.ways[dir] || dir != path
		s.spellings[fold(filepath.Base(dir))] = filepath.Base(dir)
	}
}

// pointerTarget returns the clean path that a .git file or link names, or "".
func pointerTarget(dotGit string) string {
	target, err := os.Readlink(dotGit)
	if err != nil {
		text, _ := untrusted.Read(dotGit) // What cannot be read names nothing.
		var isPointer bool
		if target, isPointer = strings.CutPrefix(strings.TrimRight(text, "\r\n"), "gitdir: "); !isPointer {
			return ""
		}
	}
	return filepath.Clean(paths.Anchor(target, paths.Parent(dotGit)))
}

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

var gitFileDirs = func() map[string]bool {
	dirs := map[string]bool{}
	for file := range maps.Keys(gitFiles) {
		if dir, _, isNested := strings.Cut(file, "/"); isNested {
			dirs[dir] = true
		}
	}
	return dirs
}()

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
