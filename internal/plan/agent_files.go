package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/agent/folder"
	"github.com/cordon-sandbox/cordon/internal/agent/settings"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// This file finds the user's own files for an agent.

// These bound what comes along, since each workspace gets a copy and each start compares it.
const (
	maxAgentFiles = 20000
	maxAgentBytes = 512 << 20
)

// An agentFile is one of a profile's settings files.
type agentFile struct {
	*settings.File
	name string
	// path is the original's, or empty if the user has none.
	path string
	// isWritable says that the user lets commands change the original, so that it can name no host.
	isWritable bool
}

func (r *resolver) visitSettings(visit func(agentFile, settings.Leaf)) {
	for _, file := range r.agent.files {
		file.Rewrite(func(leaf settings.Leaf) string {
			visit(file, leaf)
			return leaf.Value
		})
	}
}

// hostFolder returns the agent's directory on the host, or "".
func (r *resolver) hostFolder() (dir string) {
	for _, listed := range r.agent.program.Folder {
		dir = cmp.Or(dir, r.host.Path(listed))
	}
	return dir
}

// readAgentSettings reads each settings file that the user has, or that the profile adds to.
func (r *resolver) readAgentSettings() error {
	if err := r.expandSettingsGlobs(); err != nil {
		return fmt.Errorf("agent %s: %w", r.plan.Agent.Name, err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.agent.program.Settings)) {
		file, err := r.readAgentFile(name)
		if err != nil {
			return fmt.Errorf("agent %s: %w; --deny leaves a file out", r.plan.Agent.Name, err)
		}
		if file.Fault != nil {
			r.plan.Notices = append(r.plan.Notices, notice.AgentSettingsBroken(file.path, file.Fault))
		}
		if file.path != "" || r.agent.program.Settings[name].Override != "" {
			r.agent.files = append(r.agent.files, file)
		}
	}
	return nil
}

// expandSettingsGlobs puts the user's files in the place of the globs that name them.
func (r *resolver) expandSettingsGlobs() error {
	listed, dir := r.agent.program.Settings, r.hostFolder()
	r.agent.program.Settings = maps.Clone(listed)
	for pattern, described := range listed {
		if !strings.Contains(pattern, "*") {
			continue
		}
		delete(r.agent.program.Settings, pattern)
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return fmt.Errorf("program.settings: %q: %w", pattern, err)
		}
		for _, name := range names {
			if _, isListed := listed[name]; !isListed {
				r.agent.program.Settings[name] = described
			}
		}
	}
	return nil
}

func (r *resolver) readAgentFile(name string) (agentFile, error) {
	described := r.agent.program.Settings[name]
	file := agentFile{name: name}
	text := ""
	if path, loc, found := r.locateAgentFile(name, described.From); found {
		var err error
		if text, err = readLarge(loc.Path); err != nil {
			return file, err
		}
		file.path, file.isWritable = path, r.rules[loc.Path].Access == Write
		r.agent.guarded = append(r.agent.guarded, path)
	}
	file.File = settings.Read(name, text)
	if len(described.Only) > 0 {
		var kept [][]string
		for _, dotted := range described.Only {
			keys := strings.Split(dotted, ".")
			if i := slices.Index(keys, "{workspace}"); i >= 0 {
				keys[i] = r.workspace.Path
			}
			kept = append(kept, keys)
		}
		file.KeepOnly(kept)
	}
	// An agent prefers these to the sandbox's own, and could then neither reach nor trust the proxy.
	file.Unset(slices.Concat(defaults.ProxyVariables, defaults.NoProxyVariables, defaults.TrustVariables))
	if err := file.Override(described.Override); err != nil {
		return file, fmt.Errorf("the override of %s: %w", name, err)
	}
	return file, nil
}

func (r *resolver) locateAgentFile(name string, others []string) (string, hostfs.Location, bool) {
	var candidates []string
	if paths.StartsAtHome(name) {
		candidates = []string{r.host.Path(name)}
	} else if dir := r.hostFolder(); dir != "" {
		candidates = []string{filepath.Join(dir, name)}
	}
	for _, other := range others {
		candidates = append(candidates, r.host.Path(other))
	}
	for _, path := range candidates {
		if loc, err := hostfs.LocateExisting(path); err == nil && path != "" && r.mayComeAlong(path, loc) {
			return path, loc, true
		}
	}
	return "", hostfs.Location{}, false
}

// mayComeAlong refuses what the user has denied, and what a link that a command could have made leads to.
func (r *resolver) mayComeAlong(path string, loc hostfs.Location) bool {
	if rule := r.rules.at(loc.Path); rule.Origin == User && rule.Access == Deny {
		return false
	}
	if err := r.checkLinks(loc); err != nil && r.rules.at(loc.Path).Hides() {
		r.plan.Notices = append(r.plan.Notices, notice.AgentFileLeftOut(path, loc.Path))
		return false
	}
	return true
}

func readLarge(path string) (string, error) {
	file, err := untrusted.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, folder.MaxFileSize+1))
	if len(data) > folder.MaxFileSize {
		return "", fmt.Errorf("%s is larger than %d MiB", path, folder.MaxFileSize>>20)
	}
	return string(data), err
}

// A copyList gathers the files that a profile's globs name.
type copyList struct {
	*resolver
	// dir is the agent's directory on the host, as it is spelled.
	dir, realDir string
	files        []folder.File
	names        map[string]bool
	// roots maps the paths that the profile or the user's files name to the names of their copies.
	roots map[string]string
	bytes int64
}

func (r *resolver) listAgentFiles() (*copyList, error) {
	list := &copyList{resolver: r, dir: r.hostFolder(), names: map[string]bool{}, roots: map[string]string{}}
	list.realDir, _ = r.host.RealPath(list.dir, "/") // With an error, no glob matches.
	for _, pattern := range slices.Concat(r.agent.program.Copy, r.agent.program.Instructions) {
		dir := list.dir
		if paths.StartsAtHome(pattern) {
			dir, pattern = r.host.Path(path.Dir(pattern)), path.Base(pattern)
		}
		if dir == "" {
			continue
		}
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return nil, fmt.Errorf("program.copy: %q: %w", pattern, err)
		}
		for _, name := range names {
			if err := list.addRoot(name, filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	return list, errors.Join(list.addScripts(), list.addImports())
}

func (l *copyList) addRoot(name, source string) error {
	if _, isListed := l.roots[source]; isListed {
		return nil
	}
	l.roots[source] = name
	l.agent.guarded = append(l.agent.guarded, source)
	return l.add(name, source, nil)
}

// add follows links, since dotfile managers and skill installers make them. outer holds the directories on the way.
func (l *copyList) add(name, source string, outer []string) error {
	info, err := os.Lstat(source)
	if err == nil && (outer == nil || info.Mode()&fs.ModeSymlink != 0) {
		var loc hostfs.Location
		loc, err = hostfs.LocateExisting(source)
		if err != nil || !l.mayComeAlong(source, loc) || l.holdsHome(loc.Path) {
			return nil //nolint:nilerr // A link that leads nowhere is of no use on the host either.
		}
		source, info = loc.Path, loc.Info
	}
	switch {
	case err != nil, l.isWithheld(name, source):
		return nil //nolint:nilerr // It has just been removed.
	case info.IsDir():
		return l.addDir(name, source, outer)
	case !info.Mode().IsRegular(), l.names[name]:
		return nil
	}
	l.names[name] = true
	l.bytes += info.Size()
	if len(l.files) >= maxAgentFiles || l.bytes > maxAgentBytes || info.Size() > folder.MaxFileSize {
		return fmt.Errorf("your files for it pass the limits at %s: %d files, %d MiB in all and %d MiB each; "+
			"--deny leaves a file or a folder out", source, maxAgentFiles, maxAgentBytes>>20, folder.MaxFileSize>>20)
	}
	l.files = append(l.files, folder.File{
		Name: name, Source: source, IsExecutable: info.Mode()&0o100 != 0,
		Stamp: fmt.Sprint(source, " ", info.Size(), info.ModTime().UnixNano(), " ", info.Mode()),
	})
	return nil
}

// isWithheld reports whether a file is a credential store, or is denied, or is handled as settings or as a login.
func (l *copyList) isWithheld(name, source string) bool {
	if _, isSettings := l.agent.program.Settings[name]; isSettings || !isGrantable(source) {
		return true
	}
	for _, login := range l.agent.program.Logins {
		if login.File == name {
			return true
		}
	}
	rule := l.rules.at(source)
	// The strict preset denies all of home, and gives the stores in it no rules of their own.
	isOwn := rule.Origin == Default && slices.Contains(l.homes, rule.Path) && paths.Within(source, l.realDir)
	return rule.Access == Deny && !rule.Closes() && !isOwn
}

func (l *copyList) addDir(name, source string, outer []string) error {
	if path.Base(name) == ".git" || slices.Contains(outer, source) {
		return nil
	}
	entries, err := os.ReadDir(source)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; --deny leaves it out", err)
	}
	for _, entry := range entries {
		err := l.add(path.Join(name, entry.Name()), filepath.Join(source, entry.Name()), append(outer, source))
		if err != nil {
			return err
		}
	}
	return nil
}
