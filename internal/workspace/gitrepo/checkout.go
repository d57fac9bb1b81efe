// Package gitrepo learns about git repositories by reading their files. It never
// runs git, which would execute what a repository's config names. Every file is
// taken for a sandboxed command's work: what cannot be read counts as absent.
package gitrepo

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
)

// A Checkout is a work tree and its git directories, by their real paths.
type Checkout struct {
	Top string
	// GitDir holds its index. CommonDir holds its objects, hooks and config, and
	// differs in a linked worktree. Both are empty if .git leads nowhere.
	GitDir, CommonDir string
}

// Open follows top's .git.
func Open(top string) Checkout {
	c := Checkout{Top: top, GitDir: realDir(filepath.Join(top, ".git"))}
	if target, isPointer := strings.CutPrefix(readLine(filepath.Join(top, ".git")), "gitdir: "); isPointer {
		c.GitDir = realDir(paths.Anchor(target, top))
	}
	c.CommonDir = CommonDir(c.GitDir)
	return c
}

// CommonDir returns the directory from which a git directory takes its objects, hooks and config, or "".
func CommonDir(gitDir string) string {
	if common := readLine(filepath.Join(gitDir, "commondir")); gitDir != "" && common != "" {
		return realDir(paths.Anchor(common, gitDir))
	}
	return gitDir
}

// ConfigFiles lists the checkout's own configs, which may be missing.
func (c Checkout) ConfigFiles() []string {
	if c.CommonDir == "" {
		return nil
	}
	return []string{filepath.Join(c.CommonDir, "config"), filepath.Join(c.GitDir, "config.worktree")}
}

// Alternates lists the other directories in which git looks for objects.
func (c Checkout) Alternates() (dirs []string) {
	if c.CommonDir == "" {
		return nil
	}
	objects := filepath.Join(c.CommonDir, "objects")
	for line := range strings.Lines(readLine(filepath.Join(objects, "info", "alternates"))) {
		dirs = append(dirs, paths.Anchor(strings.TrimSpace(line), objects))
	}
	return dirs
}

// PointsBack reports whether the git directories agree that they are Top's. Top's
// own .git proves nothing, since a command could have written it.
func (c Checkout) PointsBack() bool {
	if c.GitDir == "" || c.CommonDir == "" {
		return false
	}
	if c.GitDir != c.CommonDir && filepath.Dir(c.GitDir) != filepath.Join(c.CommonDir, "worktrees") {
		return false
	}
	return WorkTree(c.GitDir) == c.Top
}

// WorkTree returns the directory that the git directory of a linked worktree or of a
// submodule says it belongs to, or "".
func WorkTree(gitDir string) string {
	if back := readLine(filepath.Join(gitDir, "gitdir")); back != "" {
		dir, _ := filepath.Split(paths.Anchor(back, gitDir))
		return realDir(dir)
	}
	for _, name := range []string{"config.worktree", "config"} {
		if trees := ReadConfig(filepath.Join(gitDir, name), "").Values("core.worktree"); len(trees) > 0 {
			return realDir(paths.Anchor(trees[len(trees)-1], gitDir))
		}
	}
	return ""
}

// Family returns a git directory, and those of its linked worktrees and submodules.
func Family(gitDir string) []string {
	family := []string{gitDir}
	for _, worktree := range subdirs(filepath.Join(gitDir, "worktrees")) {
		family = append(family, Family(worktree)...)
	}
	return append(family, modules(filepath.Join(gitDir, "modules"), maxModuleDepth)...)
}

// maxModuleDepth bounds the slashes in a submodule's name.
const maxModuleDepth = 16

// modules returns the git directories beneath dir. A submodule's name may have slashes.
func modules(dir string, depth int) (found []string) {
	for _, sub := range subdirs(dir) {
		if exists(filepath.Join(sub, "config")) && realDir(filepath.Join(sub, "config")) == "" {
			found = append(found, Family(sub)...)
		} else if depth > 0 {
			found = append(found, modules(sub, depth-1)...)
		}
	}
	return found
}

// subdirs lists dir's subdirectories. It follows no link, so that the walks above end.
func subdirs(dir string) (found []string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(dir) // What was read before an error still counts.
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
	}
	return found
}

func readLine(path string) string {
	text, _ := untrusted.Read(path)
	return strings.TrimRight(text, "\r\n")
}

func realDir(path string) string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
