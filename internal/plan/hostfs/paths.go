package hostfs

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
)

// Expand makes a path that the user wrote absolute. It starts with "~", or else at base.
func (h Host) Expand(path, base string) (string, error) {
	switch {
	case path == "":
		return "", errors.New("the path is empty")
	case !paths.StartsAtHome(path):
		return paths.Anchor(path, base), nil
	case h.Home == "":
		return "", fmt.Errorf("%q needs a home folder, and HOME is not set", path)
	default:
		return h.Home + path[1:], nil
	}
}

// Locate finds where a path that the user wrote leads. It need not exist.
func (h Host) Locate(path, base string) (Location, error) {
	path, err := h.Expand(path, base)
	if err != nil {
		return Location{}, err
	}
	return Locate(path)
}

// RealPath is Locate for a caller that wants only the path.
func (h Host) RealPath(path, base string) (string, error) {
	loc, err := h.Locate(path, base)
	return loc.Path, err
}

// AllPaths returns each path that a path in a table of package defaults may mean, in each of homes.
// That includes the default location even when a variable moves it, since a tool leaves its secrets there.
func (h Host) AllPaths(listed string, homes []string) []string {
	head, rest, _ := strings.Cut(listed, "/")
	var bases []string
	switch {
	case head == "~":
		bases = homes
	case strings.HasPrefix(head, "$"):
		bases = h.variablePaths(head[1:], homes)
	default:
		return []string{listed}
	}
	var found []string
	for _, base := range bases {
		if path := filepath.Join(base, rest); !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// variablePaths returns the absolute paths that a variable holds, and then its default locations.
func (h Host) variablePaths(name string, homes []string) []string {
	values := []string{h.Variable(name)}
	if slices.Contains(defaults.ListVariables, name) {
		values = filepath.SplitList(values[0])
	}
	values = slices.DeleteFunc(values, func(path string) bool { return !filepath.IsAbs(path) })
	fallback := cmp.Or(defaults.Systems[string(h.System)].Locations[name], defaults.Locations[name])
	if fallback == "" {
		return values
	}
	return append(values, h.AllPaths(fallback, homes)...)
}

// Path returns the one of AllPaths at which a tool looks now, or "".
func (h Host) Path(listed string) string {
	var homes []string
	if h.Home != "" {
		homes = []string{h.Home}
	}
	if found := h.AllPaths(listed, homes); len(found) > 0 {
		return found[0]
	}
	return ""
}

// UserPolicyFile returns the path of the user's own policy file, or "".
func (h Host) UserPolicyFile() string { return h.Path(defaults.UserPolicyFile) }

// RunsOnHost reports whether a real path is, or lies in, something that the host executes or
// obeys, wherever the workspace is. A rule that names such a path would lift its guard.
func (h Host) RunsOnHost(path string, policyFiles []string) bool {
	listed := slices.Concat(defaults.GlobalGitConfigs, defaults.AgentDirs, policyFiles)
	listed = append(listed, h.Executable, defaults.ConfigDir)
	for _, guard := range defaults.HomeGuards {
		listed = append(listed, guard.Path)
	}
	for _, entry := range listed {
		for _, candidate := range h.AllPaths(entry, h.homes()) {
			loc, err := Locate(candidate)
			if err != nil || !paths.Within(path, loc.Path) {
				continue
			}
			inAgentWorktree := slices.Contains(defaults.AgentDirs, entry) &&
				paths.Within(path, filepath.Join(loc.Path, "worktrees"))
			if !inAgentWorktree {
				return true
			}
		}
	}
	return false
}
