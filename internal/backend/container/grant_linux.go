//go:build cgo

package container

import (
	"errors"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/home"
	"github.com/cordon-sandbox/cordon/specs"
)

// CheckGrant implements backend.Granter. Landlock's rules cannot grow, but that for a directory also covers
// what is mounted in it later.
func (s *sandbox) CheckGrant(p *plan.Plan, g plan.Grant) error {
	granted := g.Rules[0]
	covers := func(rule plan.Rule) bool {
		return rule.Access.Writable() && !rule.Late && paths.Within(granted.Path, rule.Path)
	}
	if granted.Access == plan.Write && s.info.LandlockABI > 0 && !slices.ContainsFunc(p.Rules, covers) {
		return errors.New("while it runs, the container backend can make writable only what lies in home or /tmp")
	}
	return nil
}

// Grant implements backend.Granter.
func (s *sandbox) Grant(p *plan.Plan, g plan.Grant) error {
	granted := g.Rules[0]
	spec := &specs.Spec{
		Spec:   rspec.Spec{Version: rspec.Version, Mounts: []rspec.Mount{ruleMount(granted, p)}},
		Cordon: &specs.Extension{Version: specs.ExtensionVersion, Pins: g.Pins, SetAside: g.SetAside},
	}
	for _, mount := range mounts(p) {
		if mount.Destination != granted.Path && paths.Within(mount.Destination, granted.Path) {
			spec.Mounts = append(spec.Mounts, mount)
		}
	}
	if outer := p.Rules.At(paths.Parent(granted.Path)); outer.Access == plan.OwnHome {
		i := slices.IndexFunc(s.info.Homes, func(h *home.Home) bool { return h.Original == outer.Path })
		entry := home.Entry{Name: granted.Path[len(outer.Path)+1:], Kind: mountPointKind(spec.Mounts[0])}
		if err := s.info.Homes[i].Add(entry); err != nil {
			return err
		}
	}
	encoded, err := spec.Encode()
	if err != nil {
		return err
	}
	return s.changeView(private.View{Grant: encoded})
}
