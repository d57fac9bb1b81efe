package changes

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// MaxConfigSize bounds a config of git's that is merged by key.
const MaxConfigSize = 1 << 20

// A ConfigEdit is a change of git's config. It is merged by key, so what the host sets later is no conflict.
type ConfigEdit struct {
	Base    rawtext.String `json:"base"`
	Written rawtext.String `json:"written"`
}

// appliedTo returns a config with the edit, or Written if one of the three cannot be parsed.
func (c *ConfigEdit) appliedTo(current string) string {
	merged, err := gitconfig.Merge(current, string(c.Base), string(c.Written))
	if err != nil {
		return string(c.Written)
	}
	return merged
}

// readConfig returns the text of a regular file, which is "" for a missing one.
func readConfig(path string) (text string, ok bool) {
	if n, err := lstat(path); !n.Is(tree.File) || n.Size > MaxConfigSize {
		return "", hostfs.IsAbsent(err)
	}
	file, err := openRead(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxConfigSize))
	return string(data), err == nil
}

// mergeConfigs bases each ConfigEdit's entry on the host's file as it is now. One that cannot be merged stays
// a whole file, and is a conflict if the host's has changed.
func (s *Set) mergeConfigs() error {
	for _, e := range s.Entries {
		if e.Config == nil {
			continue
		}
		base := heldBase(e.path())
		current, isRead := readConfig(e.path())
		merged, err := gitconfig.Merge(current, string(e.Config.Base), string(e.Config.Written))
		if err != nil || !isRead {
			merged = string(e.Config.Written)
		} else {
			e.Kind, e.Base, e.Stale = addedOrChanged(base), base, false
		}
		if base.Type == tree.File {
			e.Now.Mode = base.Mode
		}
		e.Now.Size = int64(len(merged))
		if err := s.copyIn(apply.Step{Path: e.path(), Node: &tree.Node{Type: tree.File}, Text: merged}); err != nil {
			return err
		}
	}
	return nil
}

// GlobalGitConfig returns the user's settings for every repository, and the home directory.
func GlobalGitConfig() (all gitrepo.Config, home string) {
	host := hostfs.Current("")
	for _, listed := range defaults.GlobalGitConfigs {
		if path := host.Path(listed); path != "" {
			config := gitrepo.ReadConfig(path, host.Home)
			all.Files = append(all.Files, config.Files...)
			all.Settings = append(all.Settings, config.Settings...)
		}
	}
	return all, host.Home
}

// OwnerOfConfig describes the repository of the config at path, for gitconfig.Screen. isWritable says
// which real paths the run could write.
func OwnerOfConfig(path string, stateDir state.Dir, isWritable func(string) bool) gitconfig.Repository {
	global, home := GlobalGitConfig()
	repository := gitconfig.Repository{GitDir: paths.Parent(path), Home: home}
	if filepath.Base(repository.GitDir) == ".git" {
		repository.Top = paths.Parent(repository.GitDir)
	} else {
		repository.Top = gitrepo.WorkTree(repository.GitDir)
	}
	if filepath.Base(path) == "config.worktree" {
		global.Files = append(global.Files, filepath.Join(gitrepo.CommonDir(repository.GitDir), "config"))
	}
	var inherited []string
	for _, file := range global.Files {
		text, _ := untrusted.Read(file) // Most are missing.
		inherited = append(inherited, text)
	}
	repository.Inherited = strings.Join(inherited, "\n")
	repository.Writable = func(path string) bool {
		loc, err := hostfs.Locate(path)
		for _, start := range []string{path, loc.Path} {
			for dir := range pathAndParents(start) {
				if err != nil || isWritable(start) || stateDir.WasWritable(dir) {
					return true
				}
			}
		}
		return false
	}
	return repository
}
