package container

import (
	"path"
	"slices"
	"strings"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/specs"
)

// WritableSources lists the paths of the host that a sandbox's spec lets its command write.
func WritableSources(spec *specs.Spec) []string {
	var sources []string
	t := newTree(spec)
	for i, l := range t.layers {
		if l.writable && t.layerAt(l.destination) == i {
			sources = append(sources, l.source)
		}
	}
	return sources
}

// Protect adds p's default restrictions to a spec that was not made from p, wherever one of its binds
// shows a restricted path. A bind of that very path, or of one inside it, stays as it is.
// p must grant the spec's WritableSources.
func Protect(spec *specs.Spec, p *plan.Plan) {
	t := newTree(spec)
	added := make([][]rspec.Mount, len(t.layers))
	for _, rule := range p.Rules.Boundaries() {
		if rule.Origin != plan.Default || rule.Access.Writable() {
			continue
		}
		for _, shown := range t.placesOf(rule.Path) {
			if rule.Hides() || t.layers[shown.layer].writable {
				added[shown.layer] = append(added[shown.layer], restrictionAt(shown.destination, rule, p))
			}
		}
	}
	// Each restriction comes right after its layer, so that the spec's later mounts lie on top of it.
	mounts := added[0]
	for i, mount := range spec.Mounts {
		mounts = append(mounts, mount)
		mounts = append(mounts, added[i+1]...)
	}
	spec.Mounts = mounts

	// These two go by the host's paths, and so hold at every destination.
	spec.Cordon.Pins = p.Pins
	spec.Cordon.SetAside = slices.DeleteFunc(slices.Clone(p.Watch.SetAside), func(name string) bool {
		return !slices.ContainsFunc(t.placesOf(name), func(shown place) bool { return t.layers[shown.layer].writable })
	})
	if p.State != "" {
		spec.Cordon.State = stateSection(p)
	}
}

func restrictionAt(destination string, rule plan.Rule, p *plan.Plan) rspec.Mount {
	rule.ActAs = plan.Owner{} // The spec's own binds map no owner.
	mount := ruleMount(rule, p)
	mount.Destination = destination
	if rule.MayVanish {
		mount.Options = append(mount.Options, specs.OptionNoFail)
	}
	return mount
}

// A tree is the files of a spec whose mounts are made in order, each over those before it.
type tree struct {
	// layers holds the root, and then one entry for each of the spec's mounts.
	layers []layer
	// latest maps a destination to the index of the last layer that is mounted there.
	latest map[string]int
	// bySource maps a path of the host to the indexes of the layers that bind it.
	bySource map[string][]int
}

// A layer is one mount. Only a bind has a source, and only a bind counts as writable. One that is
// remounted read-only still counts, since the host's mounts beneath it stay writable.
type layer struct {
	source, destination string
	writable            bool
}

// A place is where a layer shows a path of the host.
type place struct {
	layer       int
	destination string
}

func newTree(spec *specs.Spec) *tree {
	t := &tree{
		layers:   []layer{{source: "/", destination: "/", writable: !spec.Root.Readonly}},
		latest:   map[string]int{},
		bySource: map[string][]int{"/": {0}},
	}
	for _, mount := range spec.Mounts {
		index := len(t.layers)
		l := layer{destination: mount.Destination}
		if mount.Type == "bind" {
			l.source = mount.Source
			l.writable = !slices.Contains(mount.Options, "rro")
			t.bySource[l.source] = append(t.bySource[l.source], index)
		}
		if mount.Type != specs.TypeSymlink && !slices.Contains(mount.Options, "remount") {
			t.latest[l.destination] = index
		}
		t.layers = append(t.layers, l)
	}
	return t
}

// layerAt returns the index of the layer that a path in the sandbox lies in.
func (t *tree) layerAt(name string) int {
	top := 0
	for ; name != "/"; name = path.Dir(name) {
		top = max(top, t.latest[name])
	}
	return top
}

// placesOf returns where the binds of the directories above a path of the host show it, and nothing covers it.
func (t *tree) placesOf(name string) []place {
	var places []place
	for dir := name; !paths.IsRoot(dir); {
		dir = paths.Parent(dir)
		for _, index := range t.bySource[dir] {
			destination := path.Join(t.layers[index].destination, strings.TrimPrefix(name, dir))
			if t.layerAt(destination) == index {
				places = append(places, place{layer: index, destination: destination})
			}
		}
	}
	return places
}
