package nonamespace

import (
	"context"
	"encoding/json"
	"runtime"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// Backend implements backend.Backend.
type Backend struct {
	// Unconfined leaves out every restriction.
	Unconfined bool
}

// Name implements backend.Backend.
func (b Backend) Name() plan.Backend {
	if b.Unconfined {
		return plan.Unconfined
	}
	return plan.Landlock
}

// Open implements backend.Backend.
func (b Backend) Open(_ context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	return b.open(resolve)
}

type description struct {
	Version  int              `json:"version"`
	Args     []rawtext.String `json:"args"`
	Landlock struct {
		HandledFS  []string `json:"handledAccessFS"`
		HandledNet []string `json:"handledAccessNetwork,omitempty"`
		Scoped     []string `json:"scoped,omitempty"`
		Paths      []grant  `json:"pathBeneath"`
	} `json:"landlock"`
	Seccomp *rspec.LinuxSeccomp `json:"seccomp"`
}

type grant struct {
	Path   rawtext.String   `json:"path"`
	Access []string         `json:"allowedAccess"`
	Except []rawtext.String `json:"except,omitempty"`
}

// Describe returns the Landlock rules, except those of the private directory and the moved home, and the
// seccomp profile.
func (Backend) Describe(p *plan.Plan, args []string) ([]byte, error) {
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	rules := ruleset(p)
	d := description{Version: 1, Args: rawtext.Convert[rawtext.String](args), Seccomp: profile(p, arch, p.HasListener)}
	d.Landlock.HandledFS = landlock.Names(rules.HandledFS)
	d.Landlock.HandledNet = landlock.Names(rules.HandledNet)
	d.Landlock.Scoped = landlock.Names(rules.Scoped)
	for _, rule := range rules.Paths {
		if access := rule.Access & rules.HandledFS; access != 0 {
			g := grant{Path: rule.Path, Access: landlock.Names(access), Except: rule.Except}
			d.Landlock.Paths = append(d.Landlock.Paths, g)
		}
	}
	encoded, err := json.MarshalIndent(d, "", "  ")
	return append(encoded, '\n'), err
}

func profile(p *plan.Plan, arch seccomp.Arch, withListener bool) *rspec.LinuxSeccomp {
	return seccomp.Profile(arch, seccomp.Options{
		Ptrace: p.AllowPtrace,
		Userns: p.AllowUserns,
		NoNamespaces: &seccomp.NoNamespaces{
			Mediated:         withListener,
			MediatedSignals:  withListener && p.LandlockABI < landlock.ABIScopes,
			HostNetwork:      p.HostNetwork,
			LandlockTruncate: p.LandlockABI >= landlock.ABITruncate,
			LandlockSockets:  p.LandlockABI >= landlock.ABIUnixPaths,
		},
	})
}
