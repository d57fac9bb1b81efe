// Package policy says what a sandbox should allow. A Policy is plain data and
// the same on every OS; nothing in it is resolved or checked against a host.
package policy

import (
	"cmp"
	"maps"
	"slices"
)

// A Policy is a request for a sandbox. The zero value is the default sandbox: a
// writable workspace, everything else read-only, and no network.
//
// A path may start with "~". A relative one starts at the workspace.
type Policy struct {
	// Backend is the mechanism that confines. Empty means BackendAuto.
	Backend Backend `json:"backend,omitempty"`
	Files   Files   `json:"files,omitzero"`
	Net     Net     `json:"net,omitzero"`
	Env     Env     `json:"env,omitzero"`
	Limits  Limits  `json:"limits,omitzero"`
}

// Files holds the rules on paths.
type Files struct {
	// Workspace is the writable folder; a relative one starts at the command's
	// folder. Empty means the top of that folder's git checkout, or else the
	// folder itself, but never "/" or the home folder.
	Workspace string `json:"workspace,omitempty"`
	// Write lists more writable files and folders. Each must exist.
	Write []string `json:"write,omitempty"`
}

// Net holds the rules on the network.
type Net struct {
	// Mode is empty for NetNone.
	Mode NetMode `json:"mode,omitempty"`
}

// Env adjusts the command's environment: the caller's, less what looks like a
// credential.
type Env struct {
	// Set gives variables their values. They are never scrubbed.
	Set map[string]string `json:"set,omitempty"`
	// Pass names variables to keep although they look like credentials.
	Pass []string `json:"pass,omitempty"`
}

// Limits bound the whole process tree. Zero means no limit.
type Limits struct {
	// Timeout is when the tree gets SIGTERM. SIGKILL follows two seconds later.
	Timeout Duration `json:"timeout,omitzero"`
}

// Merge returns p with later laid over it: lists add up, and a single value
// that later sets wins.
func (p Policy) Merge(later Policy) Policy {
	set := map[string]string{}
	maps.Copy(set, p.Env.Set)
	maps.Copy(set, later.Env.Set)
	return Policy{
		Backend: cmp.Or(later.Backend, p.Backend),
		Files: Files{
			Workspace: cmp.Or(later.Files.Workspace, p.Files.Workspace),
			Write:     slices.Concat(p.Files.Write, later.Files.Write),
		},
		Net:    Net{Mode: cmp.Or(later.Net.Mode, p.Net.Mode)},
		Env:    Env{Set: set, Pass: slices.Concat(p.Env.Pass, later.Env.Pass)},
		Limits: Limits{Timeout: cmp.Or(later.Limits.Timeout, p.Limits.Timeout)},
	}
}
