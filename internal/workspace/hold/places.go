package hold

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// The usual places are those that a Plan knows of. They are looked at even where no restore point covers them.

// usualPlaces lists them, but for the settings of the projects that skip names.
func (r *rules) usualPlaces(skip func(project string) bool) []string {
	places := slices.Concat(r.with(guarded), rawtext.Convert[string](r.Watched))
	for _, project := range rawtext.Convert[string](r.Projects) {
		if !skip(project) {
			places = append(places, settingsOf(project)...)
		}
	}
	for _, gitDir := range rawtext.Convert[string](r.GitDirs) {
		for file := range gitFiles {
			places = append(places, filepath.Join(gitDir, file))
		}
	}
	return places
}

func settingsOf(project string) (settings []string) {
	for _, guard := range defaults.ProjectGuards {
		settings = append(settings, filepath.Join(project, guard.Path))
	}
	return settings
}

// Places implements undo.Inspector.
func (h *Holder) Places(note json.RawMessage, roots tree.Forest) []string {
	r, err := parseRules(note)
	if err != nil {
		return nil
	}
	isShown := func(dir string) bool {
		n, isKnown := roots.Find(dir)
		return isKnown && !n.IsOpaque()
	}
	wanted := slices.Concat(r.usualPlaces(isShown), memoryIn(h.State).hidden(r.workspace()))
	for _, gitDir := range rawtext.Convert[string](r.GitDirs) {
		wanted = append(wanted, filepath.Join(gitDir, "index"))
	}
	places := map[string]bool{}
	for _, path := range wanted {
		n, isKnown := roots.Find(path)
		if !isKnown && r.rootOf(path) != "" && !r.isUnguarded(path) {
			places[path] = true
		}
		n.Walk(path, func(path string, n *tree.Node) {
			if n.LeftOut {
				places[path] = true
			}
		})
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(places)), func(path string) bool {
		for dir := range above(path) {
			if places[dir] {
				return true
			}
		}
		return false
	})
}

// A Glance is how the usual places of a Plan were at one time. It tells cheaply whether an inspection is due.
type Glance struct {
	trees   tree.Forest
	gitDirs []rawtext.String
	// isPartial says that a place could not be scanned.
	isPartial bool
}

// TakeGlance looks at the usual places of p. It uses again what still holds of an earlier Glance, which may be zero.
func TakeGlance(p *plan.Plan, earlier Glance) Glance {
	r := rulesOf(p)
	g := Glance{trees: tree.Forest{}, gitDirs: r.GitDirs}
	// Most places are missing, which one listing of their directory shows.
	listings := map[string]map[string]bool{}
	for _, path := range r.usualPlaces(func(string) bool { return false }) {
		dir, name := filepath.Split(path)
		if listings[dir] == nil {
			listings[dir] = foldedNames(dir)
		}
		if !listings[dir][fold(name)] {
			continue
		}
		n, err := tree.Scanner{MaxNodes: maxGlanced}.Scan(context.Background(), path, earlier.trees[path])
		g.isPartial = g.isPartial || err != nil
		if n != nil {
			g.trees[path] = n
		}
	}
	return g
}

// maxGlanced bounds the files of one place in a Glance.
const maxGlanced = 2000

// Differs reports whether anything may have changed since an earlier Glance.
func (g Glance) Differs(earlier Glance) bool {
	return g.isPartial || !slices.Equal(g.gitDirs, earlier.gitDirs) ||
		!maps.EqualFunc(g.trees, earlier.trees, isUntouched)
}

func isUntouched(a, b *tree.Node) bool {
	return a == b || a.Name == b.Name && a.Stamp == b.Stamp && slices.EqualFunc(a.Children, b.Children, isUntouched)
}

// Sources lists what to watch in order to know that a Glance may differ: the places that exist, with all
// beneath them, and the places in git directories, which may be missing.
func (g Glance) Sources() (trees, entries []string) {
	for _, gitDir := range g.gitDirs {
		for file := range gitFiles {
			entries = append(entries, filepath.Join(string(gitDir), file))
		}
	}
	return slices.Collect(maps.Keys(g.trees)), entries
}

func foldedNames(dir string) map[string]bool {
	found := map[string]bool{}
	for _, name := range listDir(dir) {
		found[fold(name)] = true
	}
	return found
}
