package folder

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// make leaves a directory at Files that its owner can use. A new one appears with all of its seed, or not at all.
func (f Folder) make(c Contents) error {
	if err := os.Chmod(f.Files(), 0o700); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft := f.Files() + ".new"
	if err := errors.Join(state.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
		return err
	}
	if err := copySeed(c, draft); err != nil {
		return err
	}
	return os.Rename(draft, f.Files())
}

// leftOut are the patterns of the names under which agents keep copies of their environment, their login or
// themselves. Codex's databases lead to the transcripts at their old paths, and it builds them anew.
var leftOut = []string{"shell?snapshots", "backups", "packages", "state_*.sqlite*", "logs_*.sqlite*"}

func isLeftOut(name string) bool {
	return slices.ContainsFunc(leftOut, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // The patterns are well-formed.
		return matched
	})
}

func copySeed(c Contents, dir string) error {
	seed, err := os.OpenRoot(c.Seed)
	if err != nil {
		return nil // Most users have none.
	}
	defer seed.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(seed.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return skipDir(seed, name, c.Workspace)
		}
		if isLeftOut(name) || !entry.Type().IsRegular() {
			return nil
		}
		info, infoErr := entry.Info()
		content, readErr := read(seed, name)
		if errors.Join(infoErr, readErr) != nil || isOthersSession(content, c.Workspace) {
			return nil //nolint:nilerr // What cannot be read stays in the seed.
		}
		if err := write(root, name, c.Clean(name, content), info.Mode()&0o100 != 0); err != nil {
			return err
		}
		// Agents resume the session that changed last.
		return root.Chtimes(name, info.ModTime(), info.ModTime())
	})
}

func skipDir(seed *os.Root, name, workspace string) error {
	// Gemini CLI names the project in each directory of history.
	project, err := read(seed, path.Join(name, ".project_root"))
	if isLeftOut(name) || err == nil && !paths.Within(strings.TrimSpace(project), workspace) {
		return fs.SkipDir
	}
	return nil
}

// isOthersSession reports whether content is a transcript whose first working directory lies outside the workspace.
func isOthersSession(content, workspace string) bool {
	_, rest, found := strings.Cut(content, `"cwd":`)
	var dir string
	isTranscript := found && strings.HasPrefix(content, `{"`)
	return isTranscript && json.NewDecoder(strings.NewReader(rest)).Decode(&dir) == nil && !paths.Within(dir, workspace)
}
