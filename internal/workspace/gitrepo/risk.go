package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// inertSettings are what init, clone and submodule write. None names a program.
var inertSettings = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
	"core.precomposeunicode", "core.symlinks", "core.worktree",
	"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
	"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig",
	"remote.url", "remote.fetch", "remote.mirror", "remote.promisor", "remote.partialclonefilter", "remote.tagopt",
	"branch.remote", "branch.merge", "submodule.url", "submodule.active", "user.name", "user.email",
}

// Executables lists the files of a git directory through which git would run a
// program: its hooks, and config that holds more than a fresh clone's.
func Executables(gitDir string) (found []string) {
	for _, name := range []string{"config", "config.worktree"} {
		path := filepath.Join(gitDir, name)
		settings := ReadConfig(path, "").Settings
		unread := len(settings) == 0 && exists(path)
		if unread || !hasOnly(settings, inertSettings...) {
			found = append(found, path)
		}
	}
	if common := readLine(filepath.Join(gitDir, "commondir")); common != "" && common != "../.." {
		found = append(found, filepath.Join(gitDir, "commondir"))
	}
	hooks, _ := os.ReadDir(filepath.Join(gitDir, "hooks"))
	for _, hook := range hooks {
		if !strings.HasSuffix(hook.Name(), ".sample") {
			found = append(found, filepath.Join(gitDir, "hooks", hook.Name()))
		}
	}
	return found
}

// OnlySparse reports whether a config file holds just what `git sparse-checkout` writes.
func OnlySparse(path string) bool {
	settings := ReadConfig(path, "").Settings
	return len(settings) > 0 && hasOnly(settings, "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse")
}

func hasOnly(settings []Setting, keys ...string) bool {
	return !slices.ContainsFunc(settings, func(s Setting) bool { return !slices.Contains(keys, s.Key) })
}
