package backend

import (
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A MovedHome is the own home directory of a sandbox that has no mounts. HOME leads to it.
type MovedHome struct {
	store   state.Store
	place   home.Place
	entries []home.Entry
	// original is empty if the Plan has no Home. The methods then do nothing.
	original string
}

// NewMovedHome works out p's moved home, and makes nothing.
func NewMovedHome(p *plan.Plan) MovedHome {
	if p.Home == "" {
		return MovedHome{}
	}
	m := MovedHome{store: p.State.Store(p.Workspace), place: home.Moved(p), original: p.Home}
	for _, e := range p.HomeEntries() {
		entry := home.Entry{Name: e.Path[len(p.Home)+1:], Kind: home.Link, Text: e.Path}
		if e.IsCopy {
			entry.Kind = home.Copy
			entry.Text = e.Text
		}
		m.entries = append(m.entries, entry)
	}
	return m
}

// Rules returns what the sandbox must be granted besides the Plan's rules. It can read only its own copies,
// since another run may show a file that this one denies.
func (m MovedHome) Rules() plan.Rules {
	if m.original == "" {
		return nil
	}
	rules := plan.Rules{{Path: m.place.Files(), Access: plan.Write, IsDir: true}}
	for _, entry := range m.entries {
		if entry.Kind == home.Copy {
			rules = append(rules, plan.Rule{Path: m.place.Copy(entry.Name), Access: plan.Read})
		}
	}
	return rules
}

// Open returns Info.Homes.
func (m MovedHome) Open() ([]*home.Home, error) {
	if m.original == "" {
		return nil, nil
	}
	opened, err := home.Open(m.store, m.place, m.original, m.entries)
	if err != nil {
		return nil, err
	}
	return []*home.Home{opened}, nil
}

// Environ returns env with the variables that lead to the moved home.
func (m MovedHome) Environ(p *plan.Plan, env []string) []string {
	if m.original == "" {
		return env
	}
	return p.MoveHome(env, m.place.Files())
}
