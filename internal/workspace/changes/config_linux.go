package changes

import (
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

var configNames = []string{"config", "config.worktree"}

// configsOf returns git's configs as a run under review sees them when it begins.
func configsOf(p *plan.Plan) map[rawtext.String]rawtext.String {
	configs := map[rawtext.String]rawtext.String{}
	for _, gitDir := range p.Watch.GitDirs {
		for _, name := range configNames {
			path := filepath.Join(gitDir, name)
			text, isRead := readConfig(path)
			if rule := p.Rules.At(path); rule.HasText() {
				text = rule.Text
			}
			if isRead {
				configs[rawtext.String(path)] = rawtext.String(text)
			}
		}
	}
	return configs
}

// screenConfigs keeps, of the run's edits of git's configs, only those that run no program.
func (s *sealer) screenConfigs() {
	s.Dropped = nil
	var dropped []*Entry
	for _, e := range s.Entries {
		head := filepath.Join(paths.Parent(e.path()), "HEAD")
		isConfig := e.Now.Type == tree.File && slices.Contains(configNames, filepath.Base(e.path())) &&
			s.rootOf(head) != "" && (exists(head) || exists(s.content(head)))
		if isConfig && !s.screenConfig(e, !exists(head)) {
			dropped = append(dropped, e)
		}
	}
	s.drop(dropped)
}

// screenConfig reports whether any of the edit is left.
func (s *sealer) screenConfig(e *Entry, isNew bool) bool {
	current, isCurrentRead := readConfig(e.path())
	written, isWrittenRead := readConfig(s.content(e.path()))
	base, isKnown := s.Configs[e.Path]
	if !isKnown {
		base = rawtext.String(current)
	}
	repository := OwnerOfConfig(e.path(), s.dir.Dir(), func(path string) bool { return s.rootOf(path) != "" })
	repository.IsNew, repository.Initial = isNew, string(base)
	merged, withheld, err := gitconfig.Screen(current, string(base), written, repository)
	if err != nil || !isCurrentRead || !isWrittenRead {
		s.Dropped = append(s.Dropped, rawtext.String(s.relative(e.path())))
		return false
	}
	for _, key := range withheld {
		s.Dropped = append(s.Dropped, rawtext.String(s.relative(e.path())+":"+key))
	}
	e.Config = &ConfigEdit{Base: rawtext.String(current), Written: rawtext.String(merged)}
	return merged != current
}
