package input

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
)

// userPolicy returns the user's own file, with its sections for this workspace.
func userPolicy(asked policy.Policy, host hostfs.Host, options plan.Options) (policy.Policy, error) {
	path := host.UserPolicyFile()
	if path == "" {
		return policy.Policy{}, nil
	}
	file, err := policy.LoadUser(path)
	if err != nil || len(file.Workspaces) == 0 {
		return file.Policy, err
	}
	workspace, err := plan.Workspace(file.Policy.Merge(asked), host, options)
	if err != nil {
		return policy.Policy{}, err
	}
	layered := file.Policy
	for _, written := range slices.Sorted(maps.Keys(file.Workspaces)) {
		dir, err := host.RealPath(written, workspace)
		if err != nil || !paths.Within(workspace, dir) {
			continue
		}
		// A link that a command made must not lend it another workspace's section.
		if err := host.CheckLinks(written); err != nil {
			return policy.Policy{}, fmt.Errorf("%s: %w", path, err)
		}
		section := file.Workspaces[written]
		if dir != workspace {
			section = restrictionsOf(section, dir)
		}
		layered = layered.Merge(section)
	}
	return layered, nil
}

// UserPolicy returns what the user's own file says for a workspace.
func UserPolicy(workspace string, host hostfs.Host) (policy.Policy, error) {
	return userPolicy(policy.Policy{Files: policy.Files{Workspace: workspace}}, host, plan.Options{})
}

// restrictionsOf returns what a section takes away from the workspaces beneath its
// directory. Otherwise `git init` in a subdirectory would shed them for the next run.
func restrictionsOf(section policy.Policy, dir string) policy.Policy {
	kept := policy.Policy{Limits: section.Limits, Net: policy.Net{DenyHosts: section.Net.DenyHosts}}
	kept.Net.DenyRequests = section.Net.DenyRequests
	kept.Approval = policy.Approval{Ask: section.Approval.Ask, Reject: section.Approval.Reject}
	if section.Net.Mode == policy.NetNone {
		kept.Net.Mode = policy.NetNone
	}
	if !policy.On(section.Undo.Disable) {
		kept.Undo = section.Undo
	}
	if policy.On(section.Files.Review) {
		kept.Files.Review = section.Files.Review
	}
	if section.Preset == policy.PresetReadOnly || section.Preset == policy.PresetStrict {
		kept.Preset = section.Preset
	}
	for _, path := range section.Files.Deny {
		kept.Files.Deny = append(kept.Files.Deny, paths.Anchor(path, dir))
	}
	for _, path := range section.Files.Read {
		// Elsewhere, a read rule may be a grant.
		if filepath.IsLocal(path) && !paths.StartsAtHome(path) {
			kept.Files.Read = append(kept.Files.Read, paths.Anchor(path, dir))
		}
	}
	return kept
}
