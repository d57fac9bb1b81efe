package hold

import (
	"encoding/json"
	"errors"
	"iter"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
)

const formatVersion = 1

// An access says what a rule of the Plan means for holding.
type access string

const (
	// checked is a writable directory in which changes are held, and unchecked any other writable path.
	checked   access = "checked"
	unchecked access = "unchecked"
	// guarded is read-only since the host runs it, and refused is so for any other reason.
	guarded access = "guarded"
	refused access = "refused"
)

// rules are what holding needs of a Plan. They are the note of a restore point, and so outlast a kill.
type rules struct {
	Version   int            `json:"version"`
	Workspace rawtext.String `json:"workspace"`
	// RunID names the layer of a run whose writes to guarded files the supervisor performs.
	RunID string `json:"run_id,omitempty"`
	// Dir is where the command starts.
	Dir rawtext.String `json:"dir"`
	// Access has the writable paths, and the rules in them.
	Access map[rawtext.String]access `json:"access"`
	// Enforced says that a command cannot write where Access forbids it.
	Enforced  bool             `json:"enforced,omitempty"`
	Unguarded []rawtext.String `json:"unguarded,omitempty"`
	// Watched lists what the host runs although no table has its name.
	Watched []rawtext.String `json:"watched,omitempty"`
	// Projects are the directories that are usually opened as one, and GitDirs those of the known repositories.
	Projects []rawtext.String `json:"projects,omitempty"`
	GitDirs  []rawtext.String `json:"git_dirs,omitempty"`
}

// Note returns that of a restore point for a run under p, or nil if nothing of that run is to be held.
// isEnforced says that the backend keeps a command from writing what p guards.
func Note(p *plan.Plan, isEnforced bool) json.RawMessage {
	if !slices.ContainsFunc(p.Watch.Roots, p.Watch.Guards) || len(p.Reviewed) > 0 {
		return nil
	}
	r := rulesOf(p)
	r.Enforced = isEnforced
	if p.Mediated {
		r.RunID = p.RunID
	}
	note, _ := json.Marshal(r) // It holds only strings.
	return note
}

func rulesOf(p *plan.Plan) *rules {
	r := &rules{
		Version: formatVersion, Workspace: rawtext.String(p.Workspace), Dir: rawtext.String(p.Dir),
		Access:    map[rawtext.String]access{},
		Unguarded: rawtext.Convert[rawtext.String](p.Watch.Unguarded),
		GitDirs:   rawtext.Convert[rawtext.String](p.Watch.GitDirs),
	}
	watched := slices.Concat(p.Watch.Absent, p.Watch.Present, p.Watch.SetAside)
	for _, rule := range p.Rules {
		a := accessOf(p, rule)
		if a != "" {
			r.Access[rawtext.String(rule.Path)] = a
		}
		if a == guarded {
			watched = append(watched, rule.Path)
		}
	}
	projects := slices.Concat(p.Watch.Roots, p.Watch.Tops)
	if paths.Within(p.Dir, p.Workspace) {
		for dir := p.Dir; dir != p.Workspace; dir = paths.Parent(dir) {
			projects = append(projects, dir)
		}
	}
	for _, path := range watched {
		if project, _, isSetting := findSetting(path, r.rootOf(path)); isSetting {
			projects = append(projects, project)
		} else if !slices.Contains(p.Watch.GitDirs, paths.Parent(path)) && !isDotGit(path) {
			r.Watched = append(r.Watched, rawtext.String(path))
		}
	}
	slices.Sort(projects)
	r.Projects = rawtext.Convert[rawtext.String](slices.Compact(projects))
	return r
}

// accessOf is "" for a rule that has nothing to do with writing to the host.
func accessOf(p *plan.Plan, rule plan.Rule) access {
	// A directory such as /tmp holds everyone's passing files.
	isShared := rule.WorldWritable && rule.Path != p.Workspace
	switch {
	case rule.Access == plan.Write && rule.IsDir && rule.Kind != plan.KindState && !isShared:
		return checked
	case rule.Access == plan.Write:
		return unchecked
	case rule.Path == p.Workspace && slices.Contains(p.Watch.Roots, rule.Path):
		return checked
	case !p.Rules.InWritable(rule.Path):
		return ""
	case rule.Access == plan.Read && rule.Origin == plan.Default && rule.MayVanish:
		return guarded
	default:
		return refused
	}
}

func parseRules(note json.RawMessage) (*rules, error) {
	r := &rules{}
	if err := json.Unmarshal(note, r); err != nil || r.Version != formatVersion {
		return nil, errors.New("the record of the run is damaged, or a newer cordon wrote it")
	}
	return r, nil
}

func (r *rules) workspace() string { return string(r.Workspace) }

// upward yields a clean path, and then each directory above it.
func upward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && !paths.IsRoot(path) {
			path = paths.Parent(path)
		}
	}
}

func above(path string) iter.Seq[string] { return upward(paths.Parent(path)) }

// rootOf returns the innermost writable path that holds path, if changes in that are held, and else "".
func (r *rules) rootOf(path string) string {
	for dir := range upward(path) {
		switch r.Access[rawtext.String(dir)] {
		case checked:
			return dir
		case unchecked:
			return ""
		default:
		}
	}
	return ""
}

func (r *rules) isWritable(path string) bool {
	for dir := range upward(path) {
		if a := r.Access[rawtext.String(dir)]; a != "" {
			return a == checked || a == unchecked
		}
	}
	return false
}

// isInWritable reports whether path is writable, or would be without a guard.
func (r *rules) isInWritable(path string) bool { return r.rootOf(path) != "" || r.isWritable(path) }

func (r *rules) isUnguarded(path string) bool {
	return slices.ContainsFunc(r.Unguarded, func(dir rawtext.String) bool { return paths.Within(path, string(dir)) })
}

// with returns the paths that have an access, sorted.
func (r *rules) with(wanted access) (found []string) {
	for path, a := range r.Access {
		if a == wanted {
			found = append(found, string(path))
		}
	}
	slices.Sort(found)
	return found
}
