package plan

import (
	"fmt"
	"time"

	"github.com/cordon-sandbox/cordon/internal/paths"
	"github.com/cordon-sandbox/cordon/policy"
)

// resolver holds a Plan in the making.
type resolver struct {
	policy policy.Policy
	host   Host
	rules  ruleSet

	dir, workspace location
	// homes holds the real paths of Host.Home and Host.AccountHome.
	homes []string
	// links lead to paths that the command is meant to reach.
	links       []Link
	kernelFiles []string
	notices     []string
}

// Resolve works out what p means on host.
func Resolve(p policy.Policy, host Host) (*Plan, error) {
	r := &resolver{policy: p, host: host, rules: ruleSet{}}
	// Each step may rely on the rules of those before it.
	for _, step := range []func() error{
		r.findWorkspace,
		r.addUserRules,
		r.addPrivateFolders,
		r.keepInSight,
		r.closeHostSockets,
		r.standInForOwners,
		r.protectKernelFiles,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	env, scrubbed, err := r.environment()
	if err != nil {
		return nil, err
	}
	return &Plan{
		Workspace:   r.workspace.path,
		Dir:         r.dir.path,
		Rules:       r.rules.sorted(),
		Links:       r.hiddenLinks(),
		KernelFiles: r.kernelFiles,
		HostNetwork: p.Net.Mode == policy.NetHost,
		Env:         env,
		Scrubbed:    scrubbed,
		Notices:     r.notices,
		Timeout:     time.Duration(p.Limits.Timeout),
		Caller:      host.Caller,
		LandlockABI: host.LandlockABI,
	}, nil
}

func (r *resolver) addUserRules() error {
	granted := []location{r.workspace}
	for _, written := range r.policy.Files.Write {
		path, err := r.host.expand(written, r.workspace.path)
		if err != nil {
			return fmt.Errorf("--write: %w", err)
		}
		loc, err := locateExisting(path)
		if err != nil {
			return fmt.Errorf("--write %s: %w; create it first, or make its folder writable", path, err)
		}
		if err := checkGrantable(loc.path); err != nil {
			return fmt.Errorf("--write %s: %w", path, err)
		}
		r.grant(loc, Write, User, "--write")
		granted = append(granted, loc)
	}
	return r.refuseSwappedLinks(granted)
}

func (r *resolver) grant(loc location, access Access, origin Origin, reason string) {
	r.rules.add(loc.rule(access, origin, reason))
	r.links = append(r.links, loc.links...)
}

// checkGrantable refuses paths in the file systems that a sandbox has its own of.
func checkGrantable(path string) error {
	if paths.Within(path, "/dev/shm") {
		return nil
	}
	for _, dir := range kernelFolders {
		if paths.Within(path, dir) {
			return fmt.Errorf("the sandbox has a %s of its own, and the host's cannot be granted", dir)
		}
	}
	return nil
}
