package container

import (
	"errors"
	"os"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/specs"
)

// openHomes prepares the own home directories that a spec mounts.
func openHomes(spec *specs.Spec) (homes []*home.Home, err error) {
	for _, m := range spec.Mounts {
		if !slices.Contains(m.Options, specs.OptionHome) {
			continue
		}
		opened, err := openHome(spec, m)
		if err != nil {
			home.Release(homes)
			return nil, err
		}
		homes = append(homes, opened)
	}
	return homes, nil
}

func openHome(spec *specs.Spec, m rspec.Mount) (*home.Home, error) {
	if spec.Cordon == nil || spec.Cordon.State == nil {
		return nil, errors.New("a mount with " + specs.OptionHome + " needs cordon.state")
	}
	store := state.Dir(spec.Cordon.State.Dir).Store(spec.Cordon.State.Workspace)
	place := home.PlaceOf(m.Source)
	if place.Files() != m.Source || paths.Parent(string(place)) != store.Home("") {
		return nil, errors.New(m.Source + " is no home folder of the workspace in cordon.state")
	}
	var entries []home.Entry
	add := func(path string, kind home.Kind, text string) {
		if paths.Within(path, m.Destination) && path != m.Destination {
			entries = append(entries, home.Entry{Name: path[len(m.Destination)+1:], Kind: kind, Text: text})
		}
	}
	for _, inner := range spec.Mounts {
		if paths.Within(inner.Destination, m.Destination) {
			add(inner.Destination, mountPointKind(inner), "")
		}
	}
	for _, link := range spec.Cordon.Symlinks {
		add(link.Path, home.Link, link.Target)
	}
	return home.Open(store, place, m.Destination, entries)
}

func mountPointKind(m rspec.Mount) home.Kind {
	switch {
	case m.Type == "tmpfs", slices.Contains(m.Options, specs.OptionHome):
		return home.Dir
	case m.Type == specs.TypeText, slices.Contains(m.Options, specs.OptionMask):
		return home.File
	}
	if info, err := os.Stat(m.Source); err == nil && !info.IsDir() {
		return home.File
	}
	return home.Dir
}
