// Package explain shows a Plan to a person, or as JSON to a program.
package explain

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// formatVersion is the JSON format's. Later releases add fields and keep these.
const formatVersion = 1

// An Explanation is what `cordon explain --json` prints. It holds no variable's value.
type Explanation struct {
	Version   int    `json:"version"`
	Backend   string `json:"backend"`
	Workspace string `json:"workspace"`
	Dir       string `json:"cwd"`
	// PolicyFiles are those that were read, in order. A user's rule is named by its flag, wherever it was written.
	PolicyFiles []string `json:"policy_files,omitempty"`
	// Net is "none", "ask" or "host".
	Net        string   `json:"net"`
	AllowHosts []string `json:"allow_hosts,omitempty"`
	DenyHosts  []string `json:"deny_hosts,omitempty"`
	// AllowRequests includes those of groups. Secrets holds NAME@HOST.
	AllowRequests []string `json:"allow_requests,omitempty"`
	DenyRequests  []string `json:"deny_requests,omitempty"`
	AllowPush     []string `json:"allow_push,omitempty"`
	Secrets       []string `json:"secrets,omitempty"`
	// Publish holds HOSTPORT:PORT, and Forward ports.
	Publish []string `json:"publish,omitempty"`
	Forward []uint16 `json:"forward,omitempty"`
	// Reviewed lists the writable paths whose changes go into a change set.
	Reviewed []string `json:"held,omitempty"`
	Ptrace   bool     `json:"ptrace"`
	Userns   bool     `json:"userns"`
	Limits   Limits   `json:"limits"`
	Rules    []Rule   `json:"rules"`
	// Scrubbed names the variables that are left out.
	Scrubbed []string `json:"scrubbed"`
	// Redacted names what files show a stand-in for, or leave out.
	Redacted   []string `json:"redacted"`
	Unenforced []string `json:"unenforced"`
	Notices    []string `json:"notices"`
	// Paths answers for those that were asked about.
	Paths []Answer `json:"paths,omitempty"`

	plan *plan.Plan
	gaps []backend.Gap
}

// Limits leaves out those that are not set.
type Limits struct {
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
	MemoryBytes    int64   `json:"memory_bytes,omitempty"`
	Pids           int64   `json:"pids,omitempty"`
	CPUs           float64 `json:"cpus,omitempty"`
	TmpBytes       int64   `json:"tmp_bytes,omitempty"`
}

// A Rule decides a path, and all beneath it that no other rule names.
type Rule struct {
	Path string `json:"path"`
	// Access is deny, read, private, home, cow, cache or write.
	Access string `json:"access"`
	// Origin is user or default.
	Origin string `json:"origin"`
	Reason string `json:"reason"`
}

// An Answer says what a command may do at a path.
type Answer struct {
	Path string `json:"path"`
	// RealPath is where its links lead.
	RealPath string `json:"real_path"`
	Access   string `json:"access"`
	Rule     Rule   `json:"rule"`
	// Caveat says how the backend departs from that, if it does.
	Caveat string `json:"caveat,omitempty"`
}

// New explains p.
func New(p *plan.Plan, name plan.Backend, gaps []backend.Gap) *Explanation {
	e := &Explanation{
		Version: formatVersion, Backend: string(name), Workspace: p.Workspace, Dir: p.Dir, Net: "none",
		Ptrace: p.AllowPtrace, Userns: p.AllowUserns,
		Limits: Limits{
			TimeoutSeconds: p.Limits.Timeout.Seconds(), MemoryBytes: p.Limits.Memory, Pids: p.Limits.Pids,
			CPUs: p.Limits.CPUs, TmpBytes: p.Limits.TmpSize,
		},
		Scrubbed: append([]string{}, p.Scrubbed...), Unenforced: backend.Lines(gaps), Notices: report.Texts(p.Notices),
		Redacted: append([]string{}, backend.Redacted(name, p)...), plan: p, gaps: gaps,
	}
	if p.HostNetwork {
		e.Net = "host"
	}
	if p.Routes.Asks {
		e.Net = "ask"
	}
	hosts := p.Routes.Hosts
	e.AllowHosts, e.DenyHosts = patterns(hosts.Allow), patterns(hosts.Deny)
	e.AllowRequests = patterns(slices.Concat(hosts.Requests.Allow, hosts.Requests.Downloads))
	e.DenyRequests = patterns(hosts.Requests.Deny)
	e.AllowPush = patterns(hosts.Requests.Push)
	e.Secrets = patterns(hosts.Requests.Secrets)
	for _, port := range p.Routes.PublishAnywhere {
		e.Publish = append(e.Publish, fmt.Sprintf("0:%d", port))
	}
	for _, port := range slices.Sorted(maps.Keys(p.Routes.Publish)) {
		e.Publish = append(e.Publish, fmt.Sprintf("%d:%d", port, p.Routes.Publish[port]))
	}
	e.Forward = slices.Sorted(maps.Keys(p.Routes.Forward))
	for _, rule := range p.Reviewed {
		e.Reviewed = append(e.Reviewed, rule.Path)
	}
	for _, rule := range p.Rules {
		e.Rules = append(e.Rules, convert(rule))
	}
	return e
}

func patterns[R fmt.Stringer](rules []R) (written []string) {
	for _, rule := range rules {
		written = append(written, rule.String())
	}
	return written
}

func convert(rule plan.Rule) Rule {
	return Rule{Path: rule.Path, Access: rule.Access.String(), Origin: rule.Origin.String(), Reason: rule.Reason}
}

// Ask adds the answer for a path, whose links lead to realPath.
func (e *Explanation) Ask(path, realPath string) {
	rule := e.plan.Rules.At(realPath)
	if dir, found := plan.KernelDir(realPath); found && rule.Kind != plan.KindDevice {
		rule = plan.Rule{Path: filepath.FromSlash(dir), Access: plan.Private, Reason: "the sandbox has its own"}
	}
	e.Paths = append(e.Paths, Answer{
		Path:     path,
		RealPath: realPath,
		Access:   rule.Access.String(),
		Rule:     convert(rule),
		Caveat:   e.caveat(rule),
	})
}

func (e *Explanation) caveat(rule plan.Rule) string {
	if i := slices.IndexFunc(e.gaps, func(gap backend.Gap) bool { return gap.Path == rule.Path }); i >= 0 {
		return e.gaps[i].Why
	}
	if rule.IsPointer() {
		return "a write succeeds, and a change is held until you accept it"
	}
	if rule.Kind == plan.KindSettings {
		return "a write succeeds, and is held until you accept it, unless git had that content"
	}
	if e.plan.IsGitConfig(rule.Path) {
		return "git can change its settings, and one that runs a program is held until you accept it"
	}
	lack := func(feature plan.Feature) string {
		return backend.RowOf(feature).Lack(plan.Backend(e.Backend), e.plan.Kernel())
	}
	switch {
	case rule.Access == plan.Write && rule.Kind != plan.KindState && len(e.Reviewed) > 0:
		return "the writes are held back for review"
	case rule.Access == plan.Private:
		return lack(plan.FeatureOwnDevices)
	case rule.Access == plan.OwnHome:
		return lack(plan.FeatureOwnHome)
	case rule.Access == plan.Cache, rule.Access == plan.Cow:
		return lack(plan.FeatureOverlays)
	case e.plan.HasCopy(rule):
		return lack(plan.FeatureRedaction)
	default:
		return ""
	}
}
