package approval

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// A grant is a flag that widens a sandbox, as a Denial names it.
type grant struct {
	// hasValue says that a word follows, and isPath that this is a path.
	hasValue, isPath bool
	apply            func(p *policy.Policy, value string) error
}

func pathGrant(list func(*policy.Policy) *[]string) grant {
	return grant{hasValue: true, isPath: true, apply: func(p *policy.Policy, path string) error {
		*list(p) = append(*list(p), path)
		return nil
	}}
}

func switchGrant(option func(*policy.Policy) **bool) grant {
	return grant{apply: func(p *policy.Policy, _ string) error {
		*option(p) = new(true)
		return nil
	}}
}

func grantOf(flag string) (g grant, known bool) {
	switch flag {
	case "--write":
		g = pathGrant(func(p *policy.Policy) *[]string { return &p.Files.Write })
	case "--read":
		g = pathGrant(func(p *policy.Policy) *[]string { return &p.Files.Read })
	case "--unguard":
		g = pathGrant(func(p *policy.Policy) *[]string { return &p.Files.Unguard })
	case "--allow-socket":
		g = pathGrant(func(p *policy.Policy) *[]string { return &p.Allow.Sockets })
	case "--device":
		g = pathGrant(func(p *policy.Policy) *[]string { return &p.Allow.Devices })
	case "--allow-ssh-agent":
		g = switchGrant(func(p *policy.Policy) **bool { return &p.Allow.SSHAgent })
	case "--allow-gpg-agent":
		g = switchGrant(func(p *policy.Policy) **bool { return &p.Allow.GPGAgent })
	case "--allow-ptrace":
		g = switchGrant(func(p *policy.Policy) **bool { return &p.Allow.Ptrace })
	case "--allow-userns":
		g = switchGrant(func(p *policy.Policy) **bool { return &p.Allow.Userns })
	case "--net":
		g = grant{hasValue: true, apply: func(p *policy.Policy, mode string) error {
			return p.Net.Mode.UnmarshalText([]byte(mode))
		}}
	case "--allow-host":
		g = grant{hasValue: true, apply: func(p *policy.Policy, host string) error {
			p.Net.AllowHosts = append(p.Net.AllowHosts, "")
			return p.Net.AllowHosts[len(p.Net.AllowHosts)-1].UnmarshalText([]byte(host))
		}}
	case "--allow-request":
		g = grant{hasValue: true, apply: func(p *policy.Policy, rule string) error {
			p.Net.AllowRequests = append(p.Net.AllowRequests, "")
			return p.Net.AllowRequests[len(p.Net.AllowRequests)-1].UnmarshalText([]byte(rule))
		}}
	case "--allow-push":
		g = grant{hasValue: true, apply: func(p *policy.Policy, rule string) error {
			p.Net.AllowPush = append(p.Net.AllowPush, "")
			return p.Net.AllowPush[len(p.Net.AllowPush)-1].UnmarshalText([]byte(rule))
		}}
	case "--forward":
		g = grant{hasValue: true, apply: func(p *policy.Policy, port string) error {
			p.Net.Forward = append(p.Net.Forward, 0)
			return p.Net.Forward[len(p.Net.Forward)-1].Parse(port)
		}}
	}
	return g, g.apply != nil
}

// splitFlags returns each flag with its value.
func splitFlags(words []string) (flags [][]string, err error) {
	for len(words) > 0 {
		g, known := grantOf(words[0])
		width := 1
		if g.hasValue {
			width = 2
		}
		if !known {
			return nil, fmt.Errorf("%.80q is no permission that can be asked for; "+
				"give the words of a denial's flags one by one", words[0])
		}
		if len(words) < width || words[width-1] == "" {
			return nil, fmt.Errorf("%s needs a value", words[0])
		}
		flags = append(flags, slices.Clone(words[:width]))
		words = words[width:]
	}
	return flags, nil
}

// anchorFlags checks a Request's flags, and makes their paths absolute.
func anchorFlags(words []string, dir string) ([]string, error) {
	flags, err := splitFlags(words)
	if err != nil {
		return nil, err
	}
	for _, flag := range flags {
		if g, _ := grantOf(flag[0]); g.isPath {
			flag[1] = paths.Anchor(flag[1], dir)
		}
	}
	anchored := slices.Concat(flags...)
	_, err = widen(policy.Policy{}, anchored)
	return anchored, err
}

// joinFlags adds more to words, each flag once. It drops a --read that a --write covers, since
// that would keep the path read-only.
func joinFlags(words, more []string) []string {
	flags, _ := splitFlags(slices.Concat(words, more)) // Both were checked, or come from denials.
	var kept [][]string
	for _, flag := range flags {
		isSame := func(other []string) bool { return slices.Equal(flag, other) }
		writesIt := func(other []string) bool {
			return flag[0] == "--read" && other[0] == "--write" && paths.Within(flag[1], other[1])
		}
		if !slices.ContainsFunc(kept, isSame) && !slices.ContainsFunc(flags, writesIt) {
			kept = append(kept, flag)
		}
	}
	return slices.Concat(kept...)
}

// withoutStaleWrites drops each --write of a path that is gone, or that the command now
// wants to remove, which a grant of its own would prevent.
func withoutStaleWrites(words []string, denials []report.Denial) []string {
	flags, _ := splitFlags(words) // They were checked.
	return slices.Concat(slices.DeleteFunc(flags, func(flag []string) bool {
		if flag[0] != "--write" || !filepath.IsAbs(flag[1]) {
			return false
		}
		_, err := os.Lstat(flag[1])
		return err != nil || slices.ContainsFunc(denials, func(d report.Denial) bool { return d.Target == flag[1] })
	})...)
}

// widen returns base with the flags in words applied.
func widen(base policy.Policy, words []string) (policy.Policy, error) {
	flags, err := splitFlags(words)
	if err != nil {
		return base, err
	}
	var more policy.Policy
	for _, flag := range flags {
		g, _ := grantOf(flag[0])
		if err := g.apply(&more, flag[len(flag)-1]); err != nil {
			return base, fmt.Errorf("%s: %w", flag[0], err)
		}
	}
	wider := base.Merge(more)
	// The host's network includes these, and cannot be combined with them.
	if more.Net.Mode == policy.NetHost {
		wider.Net.AllowHosts, wider.Net.Forward, wider.Net.Publish = nil, nil, nil
	}
	return wider, nil
}
