package container

import (
	"runtime"
	"slices"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/specs"
)

// outerSpec has the namespaces, mounts and limits of a sandbox's spec.
func outerSpec(p *plan.Plan) *specs.Spec {
	spec := specs.NewSandbox(p.Caller.UID, p.Caller.GID, p.HostNetwork)
	spec.Root.Readonly = p.Rules[0].Access != plan.Write
	spec.Mounts = mounts(p)
	spec.Linux.Resources = resources(p.Limits)
	spec.Linux.ReadonlyPaths = p.KernelFiles
	return spec
}

// NewSpec returns the spec of a sandbox that runs args.
func NewSpec(p *plan.Plan, args []string) (*specs.Spec, error) {
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	spec := outerSpec(p)
	spec.Linux.Seccomp = seccomp.Profile(arch, seccomp.Options{
		NotRoot: p.Caller.UID != 0,
		Ptrace:  p.AllowPtrace,
		Userns:  p.AllowUserns,
	})
	spec.Process.Args = args
	spec.Process.Env = p.ProvidedEnviron(p.Environ(plan.Container), trustDir)
	spec.Process.Cwd = p.Dir
	spec.Process.OOMScoreAdj = new(backend.CommandOOMScore)
	spec.Process.Landlock = landlockSection(p)
	spec.Cordon.ClosedDirs = p.Siblings
	spec.Cordon.Pins = p.Pins
	spec.Cordon.SetAside = p.Watch.SetAside
	spec.Cordon.BestEffort = p.BestEffort
	if p.State != "" {
		spec.Cordon.State = stateSection(p)
	}
	for _, link := range p.Links {
		spec.Cordon.Symlinks = append(spec.Cordon.Symlinks, specs.Symlink(link))
	}
	addCheckouts(spec, p)
	return spec, nil
}

// tighteningSpec returns the parts of a spec that a running sandbox can take on.
// p is the Plan with t in it.
func tighteningSpec(p *plan.Plan, t plan.Tightening) *specs.Spec {
	spec := &specs.Spec{
		Spec:   rspec.Spec{Version: rspec.Version},
		Cordon: &specs.Extension{Version: specs.ExtensionVersion, Pins: p.Pins, SetAside: p.Watch.SetAside},
	}
	for _, rule := range slices.Concat(t.Add, t.Show, t.Renew) {
		mount := ruleMount(rule, p)
		mount.Options = append(mount.Options, specs.OptionNoFail)
		spec.Mounts = append(spec.Mounts, mount)
	}
	addCheckouts(spec, p)
	return spec
}

// landlockSection confines writes to what the mounts make writable. It names just
// what this kernel enforces, without best effort: the mounts make up for the
// rest only on such a kernel, so an older one must refuse the spec.
func landlockSection(p *plan.Plan) *specs.Landlock {
	abi := p.LandlockABI
	if abi < landlock.ABIRefer {
		return nil
	}
	writable := []string{"/dev/mqueue"}
	if len(p.GPGHome) > 0 {
		writable = append(writable, gpgHome)
	}
	devices := []string{"/dev", "/proc"}
	for _, rule := range slices.Concat(p.Rules[:1], p.Rules.Boundaries()) {
		if rule.Access.Writable() {
			writable = append(writable, rule.Path)
		} else if rule.Kind == plan.KindDevice {
			devices = append(devices, rule.Path)
		}
	}
	section := &specs.Landlock{
		HandledAccess: specs.LandlockHandled{
			FS:     supportedNames(landlock.Write|landlock.ResolveUnix, abi),
			Scoped: supportedNames(landlock.AllScopes, abi),
		},
		Rules: specs.LandlockRules{PathBeneath: []specs.LandlockPaths{
			{AllowedAccess: supportedNames(landlock.Write, abi), Paths: writable},
			{AllowedAccess: supportedNames(landlock.WriteFile, abi), Paths: devices},
		}},
		EnableBestEffort: new(false),
	}
	for _, rule := range p.Rules {
		if rule.Kind == plan.KindSocket && abi >= landlock.ABIUnixPaths {
			section.Rules.PathBeneath = append(section.Rules.PathBeneath, specs.LandlockPaths{
				AllowedAccess: landlock.Names(landlock.ResolveUnix),
				Paths:         []string{rule.Path},
			})
		}
	}
	return section
}

func stateSection(p *plan.Plan) *specs.State {
	section := &specs.State{Dir: string(p.State), Workspace: p.Workspace}
	if p.CacheOwner != p.Workspace {
		section.CacheOwner = p.CacheOwner
	}
	return section
}

func supportedNames[S landlock.Set](set S, abi landlock.ABI) []string {
	return landlock.Names(landlock.Supported(set, abi))
}

func resources(limits plan.Limits) *rspec.LinuxResources {
	r := &rspec.LinuxResources{}
	if limits.Memory > 0 {
		// Swap counts towards the same limit.
		r.Memory = &rspec.LinuxMemory{Limit: &limits.Memory, Swap: &limits.Memory}
	}
	if limits.Pids > 0 {
		r.Pids = &rspec.LinuxPids{Limit: &limits.Pids}
	}
	if limits.CPUs > 0 {
		r.CPU = &rspec.LinuxCPU{Quota: new(backend.CPUQuota(limits)), Period: new(uint64(backend.CPUPeriod))}
	}
	if r.Memory == nil && r.Pids == nil && r.CPU == nil {
		return nil
	}
	return r
}
