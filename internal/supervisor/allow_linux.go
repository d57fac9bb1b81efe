package supervisor

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/hardlink"
	"github.com/cordon-sandbox/cordon/internal/workspace/undo"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// A resolveFunc returns the Plan that a fresh sandbox would get for a Policy.
type resolveFunc func(policy.Policy) (*plan.Plan, error)

// Allow adds hosts, ports and paths to a running sandbox. If it refuses one, it adds none.
func (in *Instance) Allow(more control.Allowance, rec *Recorder) error {
	fixed := more.Net
	fixed.AllowHosts, fixed.Publish, fixed.Forward = nil, nil, nil
	if !reflect.ValueOf(fixed).IsZero() {
		return control.BadRequest("a running sandbox takes hosts to allow, ports and paths; its other rules are fixed")
	}
	if in.router == nil && !reflect.ValueOf(more.Net).IsZero() {
		return report.WithCode(report.CodeUnenforceable,
			fmt.Errorf("the sandbox runs in the %s backend, whose network is all or nothing", in.backend))
	}
	change := func(current *policy.Policy, resolve resolveFunc) error { return in.widen(current, more, resolve, rec) }
	return in.whileOpen(func() error {
		if in.guards != nil {
			return in.guards.widen(change)
		}
		in.single.mu.Lock()
		defer in.single.mu.Unlock()
		return change(&in.single.inputs.Policy, func(asked policy.Policy) (*plan.Plan, error) {
			// A later Plan must have the same workspace, and begin no second review.
			inputs := in.single.inputs
			inputs.Policy = asked
			inputs.Policy.Files.Workspace, inputs.Policy.Files.Review = in.Workspace(), nil
			return inputs.Resolve()
		})
	})
}

// widen puts more in force, and adds it to current.
func (in *Instance) widen(current *policy.Policy, more control.Allowance, resolve resolveFunc, rec *Recorder) error {
	wider := *current
	wider.Net.AllowHosts = union(wider.Net.AllowHosts, more.AllowHosts)
	wider.Net.Publish = union(wider.Net.Publish, more.Publish)
	wider.Net.Forward = union(wider.Net.Forward, more.Forward)
	reads, writes := rawtext.Convert[string](more.Read), rawtext.Convert[string](more.Write)
	wider.Files.Write = union(wider.Files.Write, writes)
	// On one path the stricter rule would win.
	wider.Files.Read = slices.DeleteFunc(union(wider.Files.Read, reads), func(read string) bool {
		return slices.ContainsFunc(writes, func(write string) bool { return in.realPath(read) == in.realPath(write) })
	})
	fresh, err := in.newDirs.resolve(func() (*plan.Plan, error) { return resolve(wider) })
	if err != nil {
		return err
	}
	grants, err := in.grantsFrom(fresh, reads, writes)
	if err != nil {
		return err
	}
	if err := in.serveMore(fresh.Routes, more.Publish, rec); err != nil {
		return err
	}
	current.Net = wider.Net
	for _, g := range grants {
		if err := in.grant(fresh, g, rec); err != nil {
			return fmt.Errorf("open %s: %w", g.Rules[0].Path, err)
		}
	}
	current.Files = wider.Files
	return nil
}

// realPath returns "" for a path that leads nowhere.
func (in *Instance) realPath(written string) string {
	loc, _ := hostfs.Current(in.Workspace()).Locate(written, in.Workspace())
	return loc.Path
}

func (in *Instance) serveMore(routes plan.Routes, published []policy.Publication, rec *Recorder) error {
	if in.router == nil {
		return nil
	}
	if err := in.router.Serve(routes); err != nil {
		return err
	}
	in.changePlan(func(p plan.Plan) *plan.Plan {
		p.Routes = routes
		return &p
	})
	for _, p := range published {
		if p.Host == 0 {
			rec.Notice(notice.PortChosen(uint16(p.Inside), in.router.Chosen(uint16(p.Inside))))
		}
	}
	return nil
}

// changePlan may call change more than once, since the listener changes the Plan too.
func (in *Instance) changePlan(change func(plan.Plan) *plan.Plan) {
	for swapped := false; !swapped; {
		before := in.plan.Load()
		swapped = in.plan.CompareAndSwap(before, change(*before))
	}
}

// grantsFrom returns the Grants that the sandbox needs, and can take, for paths that fresh grants.
func (in *Instance) grantsFrom(fresh *plan.Plan, reads, writes []string) (grants []plan.Grant, _ error) {
	p := in.plan.Load()
	for i, written := range slices.Concat(writes, reads) {
		access := plan.Write
		if i >= len(writes) {
			access = plan.Read
		}
		g, err := in.grantFrom(p, fresh, in.realPath(written), access)
		if err != nil {
			return nil, report.WithCode(report.CodeUnenforceable, fmt.Errorf("--%s %s: %w", access, written, err))
		}
		if len(g.Rules) > 0 {
			grants = append(grants, g)
			p = p.With(g)
		}
	}
	return grants, nil
}

func (in *Instance) grantFrom(p, fresh *plan.Plan, path string, access plan.Access) (plan.Grant, error) {
	if _, err := hostfs.LocateExisting(path); err != nil {
		return plan.Grant{}, errors.New("no such file or directory")
	}
	g, err := p.GrantFrom(fresh, path, access)
	if err != nil || len(g.Rules) == 0 {
		return g, err
	}
	if _, err := backend.Check(in.backend, fresh); err != nil {
		return g, err
	}
	granter, ok := in.sandbox.(backend.Granter)
	if !ok {
		return g, fmt.Errorf("the %s backend's paths are fixed at the start", in.backend)
	}
	return g, granter.CheckGrant(p, g)
}

// grant protects a writable path as Open would have, and then opens it.
func (in *Instance) grant(fresh *plan.Plan, g plan.Grant, rec *Recorder) error {
	open := func() error {
		if err := in.sandbox.(backend.Granter).Grant(in.plan.Load().With(g), g); err != nil {
			return err
		}
		in.changePlan(func(p plan.Plan) *plan.Plan { return p.With(g) })
		return nil
	}
	root := g.Rules[0]
	if root.Access != plan.Write {
		return open()
	}
	if err := fresh.State.MarkWritable(root.Path); err != nil {
		return err
	}
	var packages hardlink.Packages
	defer packages.Close()
	copied, err := packages.Separate(context.Background(), fresh)
	if rec.Notice(copied.Notices()...); err != nil {
		return err
	}
	if r := in.restore; r != nil {
		// No new point starts until the Plan has the path too.
		r.mu.Lock()
		defer r.mu.Unlock()
		in.cover(fresh, g, rec)
	}
	return open()
}

// cover has the restore points take in a path that is about to become writable. It needs their lock.
func (in *Instance) cover(fresh *plan.Plan, g plan.Grant, rec *Recorder) {
	r, root := in.restore, g.Rules[0].Path
	isOutside := func(path string) bool { return !paths.Within(path, root) }
	more := fresh.Undo
	more.Roots = slices.DeleteFunc(slices.Clone(more.Roots), isOutside)
	more.Skip = slices.DeleteFunc(slices.Clone(more.Skip), isOutside)
	r.adoptState(more.State)
	r.granted = append(r.granted, slices.DeleteFunc(slices.Clone(fresh.Watch.Roots), isOutside)...)
	options := undo.Options{
		Command:   []string{"cordon", "allow", "--write", root},
		Inspector: r.holder,
		Note:      in.noteFor(in.plan.Load().With(g), r.granted),
	}
	if isEmpty := in.emptiness(); isEmpty != nil {
		options.Idle = isEmpty()
	}
	r.widen(undo.ScopeOf(fresh.Workspace, more), options)
	r.flush(rec)
}

// union keeps the order in which each item first appears.
func union[T comparable](list, more []T) []T {
	var all []T
	seen := map[T]bool{}
	for _, item := range slices.Concat(list, more) {
		if !seen[item] {
			seen[item] = true
			all = append(all, item)
		}
	}
	return all
}
