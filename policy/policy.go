// Package policy says what a sandbox should allow. A Policy is plain data and
// the same on every OS; nothing in it is resolved or checked against a host.
package policy

import (
	"cmp"
	"slices"
)

// A Policy is a request for a sandbox. The zero value is the default sandbox: a
// writable workspace, a closed home directory, everything else read-only, no network.
//
// A switch is a pointer so that a later layer can turn it off again; nil is off.
type Policy struct {
	// Preset is where to start from. Empty means PresetWorkspace.
	Preset Preset `json:"preset,omitempty"`
	// Agent adds what that agent needs: its API's hosts, the use of its key, and a folder with the user's settings.
	Agent Agent `json:"agent,omitempty"`
	// Backend is the mechanism that confines. Empty means BackendAuto.
	Backend Backend `json:"backend,omitempty"`
	// BestEffort turns a rule that the host cannot enforce into a notice. It never
	// gives up confining writes, the network or the host's services.
	BestEffort *bool `json:"best_effort,omitempty"`
	// Denials has the report list all that the sandbox refuses.
	Denials *bool `json:"denials,omitempty"`
	// Quiet has the command line keep all notices but warnings off stderr.
	Quiet    *bool    `json:"quiet,omitempty"`
	Files    Files    `json:"files,omitzero"`
	Net      Net      `json:"net,omitzero"`
	Allow    Allow    `json:"allow,omitzero"`
	Env      Env      `json:"env,omitzero"`
	Limits   Limits   `json:"limits,omitzero"`
	Undo     Undo     `json:"undo,omitzero"`
	Approval Approval `json:"approval,omitzero"`
}

// Files holds the rules on paths. A path may start with "~", and a relative one
// starts at the workspace. The most specific path wins, and on the same path the
// stricter rule.
type Files struct {
	// Workspace is the writable directory; a relative one starts at the command's
	// directory. Empty means the top of that directory's git checkout, or else the
	// directory itself, but never "/" or the home directory.
	Workspace string `json:"workspace,omitempty"`
	// Write lists more writable files and directories. Each must exist.
	Write []string `json:"write,omitempty"`
	// WriteIfExists is Write for paths that may be missing.
	WriteIfExists []string `json:"write_if_exists,omitempty"`
	// Read lists read-only paths and globs, which it opens if they are closed. Globs match at launch.
	Read []string `json:"read,omitempty"`
	// Deny lists unreadable paths and globs. Globs match at launch.
	Deny []string `json:"deny,omitempty"`
	// Cow lists writable paths whose writes are dropped. Each must exist.
	Cow []string `json:"cow,omitempty"`
	// CowIfExists is Cow for paths that may be missing.
	CowIfExists []string `json:"cow_if_exists,omitempty"`
	// Cache lists writable directories whose writes are kept for this workspace's
	// later runs, while the host's copy never changes. Each must exist.
	Cache []string `json:"cache,omitempty"`
	// Unguard lists directories in which no default guard applies, such as a build
	// directory that holds repositories.
	Unguard []string `json:"unguard,omitempty"`
	// Review holds back all that is written to the workspace and to Write, until
	// `cordon changes` applies or discards it.
	Review *bool `json:"review,omitempty"`
	// DiscardCache drops what this run writes to caches.
	DiscardCache *bool `json:"discard_cache,omitempty"`
}

// Net holds the rules on the network.
type Net struct {
	// Mode is empty for NetNone.
	Mode NetMode `json:"mode,omitempty"`
	// AllowHosts can be reached through cordon's proxy; without a port, on 80 and 443.
	AllowHosts []Host `json:"allow_hosts,omitempty"`
	// DenyHosts cannot, even if allowed; without a port, on any.
	DenyHosts []Host `json:"deny_hosts,omitempty"`
	// Publish shows ports of the sandbox on the host's loopback.
	Publish []Publication `json:"publish,omitempty"`
	// Forward shows ports of the host's loopback inside.
	Forward []Port `json:"forward,omitempty"`
	// AllowRequests allows their hosts, and keeps each of those to these requests, whatever else allows it.
	AllowRequests []Request `json:"allow_requests,omitempty"`
	// DenyRequests are refused, even if allowed; without a port, on any.
	DenyRequests []Request `json:"deny_requests,omitempty"`
	// AllowPush lets git fetch these repositories, and keeps the pushes to their hosts to these branches.
	AllowPush []Push `json:"allow_push,omitempty"`
	// Secrets are keys that the command can use and cannot see. Each allows its host.
	Secrets []Secret `json:"secrets,omitempty"`
	// SecretFiles maps a secret's name to the file that holds it, for a caller without that variable.
	SecretFiles map[string]string `json:"secret_files,omitempty"`
	// SecretCommands likewise maps it to a shell command that prints it. That runs on the host, in "/".
	SecretCommands map[string]string `json:"secret_commands,omitempty"`
}

// Allow opens what is closed by default.
type Allow struct {
	// Sockets lists Unix sockets of the host that the command may connect to.
	Sockets []string `json:"sockets,omitempty"`
	// SSHAgent lets it sign and log in through the agent, without seeing a key.
	SSHAgent *bool `json:"ssh_agent,omitempty"`
	// GPGAgent lets it sign and decrypt through gpg-agent, without seeing a key.
	GPGAgent *bool `json:"gpg_agent,omitempty"`
	// Devices lists device files, or directories of them, that it may open.
	Devices []string `json:"devices,omitempty"`
	// Ptrace lets it debug its own processes.
	Ptrace *bool `json:"ptrace,omitempty"`
	// Userns lets it make user namespaces, as a browser's own sandbox does.
	Userns *bool `json:"userns,omitempty"`
}

// Env adjusts the command's environment: the caller's, less what looks like a
// credential.
type Env struct {
	// Set gives variables their values. They are never scrubbed.
	Set map[string]string `json:"set,omitempty"`
	// Pass names variables to keep although they would be scrubbed.
	Pass []string `json:"pass,omitempty"`
}

// Limits bound the whole process tree. Zero means no limit.
type Limits struct {
	// Timeout is when the tree gets SIGTERM. SIGKILL follows two seconds later.
	Timeout Duration `json:"timeout,omitzero"`
	// Memory includes what the private directories hold.
	Memory Size `json:"memory,omitzero"`
	// Pids counts processes and threads.
	Pids Count `json:"pids,omitzero"`
	// CPUs is how many processors' time the tree may use.
	CPUs CPUs `json:"cpus,omitzero"`
	// TmpSize bounds all private directories together, such as /tmp. Zero means a quarter of
	// the host's memory.
	TmpSize Size `json:"tmp_size,omitzero"`
}

// Undo says what is kept so that `cordon undo` can take a run back.
type Undo struct {
	// Disable keeps no restore point.
	Disable *bool `json:"disable,omitempty"`
	// MaxAge is how long a run can be undone. Zero means 14 days.
	MaxAge Duration `json:"max_age,omitzero"`
	// MaxSize bounds what is kept for one workspace, and a quarter of it one file. Zero means 4 GiB.
	MaxSize Size `json:"max_size,omitzero"`
}

// On reports whether a switch is on.
func On(option *bool) bool { return option != nil && *option }

// Merge returns p with later laid over it: lists add up, and a single value
// that later sets wins.
func (p Policy) Merge(later Policy) Policy {
	return Policy{
		Preset:     cmp.Or(later.Preset, p.Preset),
		Agent:      cmp.Or(later.Agent, p.Agent),
		Backend:    cmp.Or(later.Backend, p.Backend),
		BestEffort: cmp.Or(later.BestEffort, p.BestEffort),
		Denials:    cmp.Or(later.Denials, p.Denials),
		Quiet:      cmp.Or(later.Quiet, p.Quiet),
		Files: Files{
			Workspace:     cmp.Or(later.Files.Workspace, p.Files.Workspace),
			Write:         slices.Concat(p.Files.Write, later.Files.Write),
			WriteIfExists: slices.Concat(p.Files.WriteIfExists, later.Files.WriteIfExists),
			Read:          slices.Concat(p.Files.Read, later.Files.Read),
			Deny:          slices.Concat(p.Files.Deny, later.Files.Deny),
			Unguard:       slices.Concat(p.Files.Unguard, later.Files.Unguard),
			Cow:           slices.Concat(p.Files.Cow, later.Files.Cow),
			CowIfExists:   slices.Concat(p.Files.CowIfExists, later.Files.CowIfExists),
			Cache:         slices.Concat(p.Files.Cache, later.Files.Cache),
			Review:        cmp.Or(later.Files.Review, p.Files.Review),
			DiscardCache:  cmp.Or(later.Files.DiscardCache, p.Files.DiscardCache),
		},
		Net: Net{
			Mode:       cmp.Or(later.Net.Mode, p.Net.Mode),
			AllowHosts: slices.Concat(p.Net.AllowHosts, later.Net.AllowHosts),
			DenyHosts:  slices.Concat(p.Net.DenyHosts, later.Net.DenyHosts),
			Publish:    slices.Concat(p.Net.Publish, later.Net.Publish),
			Forward:    slices.Concat(p.Net.Forward, later.Net.Forward),

			AllowRequests:  slices.Concat(p.Net.AllowRequests, later.Net.AllowRequests),
			DenyRequests:   slices.Concat(p.Net.DenyRequests, later.Net.DenyRequests),
			AllowPush:      slices.Concat(p.Net.AllowPush, later.Net.AllowPush),
			Secrets:        slices.Concat(p.Net.Secrets, later.Net.Secrets),
			SecretFiles:    mergeMaps(p.Net.SecretFiles, later.Net.SecretFiles),
			SecretCommands: mergeMaps(p.Net.SecretCommands, later.Net.SecretCommands),
		},
		Allow: Allow{
			Sockets:  slices.Concat(p.Allow.Sockets, later.Allow.Sockets),
			SSHAgent: cmp.Or(later.Allow.SSHAgent, p.Allow.SSHAgent),
			GPGAgent: cmp.Or(later.Allow.GPGAgent, p.Allow.GPGAgent),
			Devices:  slices.Concat(p.Allow.Devices, later.Allow.Devices),
			Ptrace:   cmp.Or(later.Allow.Ptrace, p.Allow.Ptrace),
			Userns:   cmp.Or(later.Allow.Userns, p.Allow.Userns),
		},
		Env: Env{Set: mergeMaps(p.Env.Set, later.Env.Set), Pass: slices.Concat(p.Env.Pass, later.Env.Pass)},
		Limits: Limits{
			Timeout: cmp.Or(later.Limits.Timeout, p.Limits.Timeout),
			Memory:  cmp.Or(later.Limits.Memory, p.Limits.Memory),
			Pids:    cmp.Or(later.Limits.Pids, p.Limits.Pids),
			CPUs:    cmp.Or(later.Limits.CPUs, p.Limits.CPUs),
			TmpSize: cmp.Or(later.Limits.TmpSize, p.Limits.TmpSize),
		},
		Undo: Undo{
			Disable: cmp.Or(later.Undo.Disable, p.Undo.Disable),
			MaxAge:  cmp.Or(later.Undo.MaxAge, p.Undo.MaxAge),
			MaxSize: cmp.Or(later.Undo.MaxSize, p.Undo.MaxSize),
		},
		Approval: Approval{
			Mode:   cmp.Or(later.Approval.Mode, p.Approval.Mode),
			Allow:  slices.Concat(p.Approval.Allow, later.Approval.Allow),
			Ask:    slices.Concat(p.Approval.Ask, later.Approval.Ask),
			Reject: slices.Concat(p.Approval.Reject, later.Approval.Reject),
		},
	}
}
