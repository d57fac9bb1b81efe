package hold

import (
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
