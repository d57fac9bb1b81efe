package supervisor

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/policy"
)

// A Request is one command and the sandbox to run it in.
type Request struct {
	// Policy is laid over the user's own file.
	Policy policy.Policy
	// PolicyFiles are the absolute paths of the files that Policy came from.
	PolicyFiles []string
	// Dir is the absolute path of the directory to act in.
	Dir  string
	Args []string
	// Env is the command's environment before scrubbing. Nil means cordon's own.
	Env []string
	// Denials and ReadOnly are those of plan.Manner.
	Denials, ReadOnly bool
	// Whole says that Policy is all there is: the user's own file is not read.
	Whole bool
	// Approved runs it with no sandbox, as a person has said at the gate.
	Approved bool
}

// A job is a Request with all the layers of its policy, and the backends to try.
type job struct {
	policy   policy.Policy
	host     plan.Host
	options  plan.Options
	backends []backend.Backend
	approved bool
}

func newJob(r Request) (job, error) {
	j := job{host: plan.ThisHost(r.Dir)}
	j.options = plan.Options{Environ: plan.ExactEnviron(), PolicyFiles: r.PolicyFiles, Denials: r.Denials, ReadOnly: r.ReadOnly, RunsCordon: len(r.Args) > 1 && r.Args[1] == role.Patch}
	if r.Env != nil {
		j.options.Environ = r.Env
	}
	var own policy.Policy
	var err error
	if !r.Whole {
		own, err = userPolicy(r.Policy, j.host)
	}
	j.policy = own.Merge(r.Policy)
	j.backends = backends[cmp.Or(j.policy.Backend, policy.BackendAuto)]
	if j.approved = r.Approved; j.approved {
		j.backends, j.policy.BestEffort, j.options.Denials = unconfined(), new(true), false
		j.policy.Files.Review = nil
	}
	return j, err
}

// userPolicy returns the user's own file, with its sections for this workspace.
func userPolicy(asked policy.Policy, host plan.Host) (policy.Policy, error) {
	path := host.UserPolicyFile()
	if path == "" {
		return policy.Policy{}, nil
	}
	file, err := policy.LoadUser(path)
	if err != nil || len(file.Workspaces) == 0 {
		return file.Policy, err
	}
	workspace, err := plan.Workspace(file.Policy.Merge(asked), host)
	if err != nil {
		return policy.Policy{}, err
	}
	layered := file.Policy
	for _, written := range slices.Sorted(maps.Keys(file.Workspaces)) {
		folder, err := host.RealPath(written, workspace)
		if err != nil || !paths.Within(workspace, folder) {
			continue
		}
		// A link that a command made must not lend it another workspace's section.
		if err := host.CheckLinks(written); err != nil {
			return policy.Policy{}, fmt.Errorf("%s: %w", path, err)
		}
		section := file.Workspaces[written]
		if folder != workspace {
			section = restrictionsOf(section, folder)
		}
		layered = layered.Merge(section)
	}
	return layered, nil
}

// restrictionsOf returns what a section takes away from the workspaces beneath its
// directory. Else `git init` in a subdirectory would shed it for the next run.
func restrictionsOf(section policy.Policy, folder string) policy.Policy {
	kept := policy.Policy{Limits: section.Limits, Net: policy.Net{DenyHosts: section.Net.DenyHosts}}
	kept.Approval = policy.Approval{Ask: section.Approval.Ask, Reject: section.Approval.Reject}
	if section.Net.Mode == policy.NetNone {
		kept.Net.Mode = policy.NetNone
	}
	if policy.On(section.Files.Review) {
		kept.Files.Review = section.Files.Review
	}
	if section.Preset == policy.PresetReadOnly || section.Preset == policy.PresetStrict {
		kept.Preset = section.Preset
	}
	for _, path := range section.Files.Deny {
		kept.Files.Deny = append(kept.Files.Deny, paths.Anchor(path, folder))
	}
	for _, path := range section.Files.Read {
		// Elsewhere, a read rule may be a grant.
		if filepath.IsLocal(path) && !paths.StartsAtHome(path) {
			kept.Files.Read = append(kept.Files.Read, paths.Anchor(path, folder))
		}
	}
	return kept
}
