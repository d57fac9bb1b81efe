package backend

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A MovedHome is the own home directory of a sandbox that has no mounts. HOME leads to it.
type MovedHome struct {
	store state.Store
	// place becomes spare if Open finds it in use.
	place, spare home.Place
	entries      []home.Entry
	// original is empty if the Plan has no Home. The methods then do nothing.
	original string
}

// NewMovedHome works out p's moved home, and makes nothing.
func NewMovedHome(p *plan.Plan) *MovedHome {
	if p.Home == "" {
		return &MovedHome{}
	}
	m := &MovedHome{store: p.State.Store(p.Workspace), place: home.Moved(p), spare: home.Spare(p), original: p.Home}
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
// since another run may show a file that this one denies. Before Open, they cover either place.
func (m *MovedHome) Rules() (rules plan.Rules) {
	if m.original == "" {
		return nil
	}
	for _, place := range slices.Compact([]home.Place{m.place, m.spare}) {
		rules = append(rules, plan.Rule{Path: place.Files(), Access: plan.Write, IsDir: true})
		for _, entry := range m.entries {
			if entry.Kind == home.Copy {
				rules = append(rules, plan.Rule{Path: place.Copy(entry.Name), Access: plan.Read})
			}
		}
	}
	return rules
}

// Open returns Info.Homes.
func (m *MovedHome) Open() ([]*home.Home, error) {
	if m.original == "" {
		return nil, nil
	}
	opened, err := home.Open(m.store, m.place, m.original, m.entries)
	if errors.Is(err, home.ErrInUse) {
		m.place = m.spare
		opened, err = home.Open(m.store, m.place, m.original, m.entries)
	}
	if err != nil {
		return nil, err
	}
	m.spare = m.place
	return []*home.Home{opened}, nil
}

// LinkCargoConfig leads cargo, in its redirected home, to the user's settings. It leaves alone
// settings that a command has written there. environ returns the command's environment.
func (m *MovedHome) LinkCargoConfig(p *plan.Plan, environ func(*plan.Plan) []string, scratch Scratch) error {
	target := p.CargoConfig()
	if target == "" {
		return nil
	}
	cargoHome := env.Get(environ(p), "CARGO_HOME")
	// A command can write there, so the link is made through a root that it cannot replace.
	top := p.Redirected
	if paths.Within(cargoHome, string(scratch)) {
		top = string(scratch)
	}
	if !paths.Within(cargoHome, top) || cargoHome == top {
		return nil
	}
	for _, entry := range m.entries {
		if entry.Kind == home.Copy && filepath.Join(m.original, entry.Name) == target {
			target = m.place.Copy(entry.Name)
		}
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	link := filepath.Join(cargoHome[len(top)+1:], "config.toml")
	if old, err := root.Readlink(link); err == nil && old != target {
		_ = root.Remove(link) // Another run may have been quicker.
	}
	_ = root.MkdirAll(filepath.Dir(link), 0o700) // If this fails, so does the link.
	if err := root.Symlink(target, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("link cargo's settings: %w; `cordon cache clear` starts afresh", err)
	}
	return nil
}

// Renew gives the copies in opened, which Open returned, the texts that they have in a later Plan.
func (m *MovedHome) Renew(p *plan.Plan, opened []*home.Home) error {
	for _, entry := range NewMovedHome(p).entries {
		isSame := func(old home.Entry) bool { return old.Name == entry.Name && old.Kind == home.Copy }
		if entry.Kind == home.Copy && slices.ContainsFunc(m.entries, isSame) {
			if err := opened[0].Add(entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// Link adds to opened, which Open returned, the link that a later Plan has for path, if any.
func (m *MovedHome) Link(p *plan.Plan, path string, opened []*home.Home) error {
	for _, entry := range NewMovedHome(p).entries {
		if entry.Kind == home.Link && entry.Text == path {
			return opened[0].Add(entry)
		}
	}
	return nil
}

// Environ returns environ with the variables that lead to the moved home.
func (m *MovedHome) Environ(p *plan.Plan, environ []string) []string {
	if m.original == "" {
		return environ
	}
	return p.MoveHome(environ, m.place.Files())
}
