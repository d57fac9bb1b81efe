package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// MaxRules bounds a Plan, since each rule is a mount that every start pays for.
const MaxRules = 20000

// resolver holds a Plan in the making.
type resolver struct {
	policy  policy.Policy
	host    Host
	options Options
	plan    Plan
	rules   ruleSet

	dir, workspace location
	// homes holds the real paths of Host.Home and Host.AccountHome.
	homes []string
	// links lead to paths that the command is meant to reach, and guardLinks to
	// paths that it must not change.
	links, guardLinks []Link
	// doubtful are --read paths behind a link that a command could have made.
	doubtful []doubtfulRead
	// redirects are the variables, as NAME=VALUE, that move tools' caches.
	redirects []string
	// redacted says that some settings are shown without their secrets.
	redacted bool
	// gitConfig is read once, by globalGitConfig.
	gitConfig *gitrepo.Config
}

// Resolve works out what p means on host.
func Resolve(p policy.Policy, host Host, options Options) (*Plan, error) {
	if options.ReadOnly {
		p.Files.DiscardCache, p.Net, p.Allow = new(true), policy.Net{}, policy.Allow{}
	}
	r := &resolver{policy: p, host: host, options: options, rules: ruleSet{}}
	if !r.isPlain() {
		r.plan.State = host.StateDir()
	}
	// Each step may rely on the rules of those before it.
	for _, step := range []func() error{
		r.findWorkspace,
		r.addUserRules,
		r.addPrivateFolders,
		r.closeHome,
		r.keepInSight,
		r.unlessPlain(r.grantGitFolders),
		r.unlessPlain(r.addCaches),
		r.addAgent,
		r.unlessPlain(r.denyCredentials),
		r.addAllowances,
		r.addRoutes,
		r.unlessPlain(r.redactSettings),
		r.unlessPlain(r.copySettings),
		r.addDoubtfulReads,
		r.unlessPlain(r.addGuards),
		r.closeHostSockets,
		r.standInForOwners,
		r.protectKernelFiles,
		r.buildEnvironment,
		r.check,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	resolved := r.finish()
	if policy.On(p.Files.Review) {
		if err := r.holdBack(); err != nil {
			return nil, fmt.Errorf("--review: %w", err)
		}
	}
	return resolved, nil
}

func (r *resolver) check() error {
	if files := r.policy.Files; r.isPlain() && (len(files.Cache) > 0 || policy.On(files.Review) || r.policy.Agent != "") {
		return errors.New("--cache, --review and --agent keep things in cordon's state folder, which --preset plain does not protect; take another preset")
	}
	if len(r.rules) > MaxRules {
		return fmt.Errorf("the rules name %d paths, and the limit is %d; name folders in place of the files in them, "+
			"or --unguard one that is full of repositories", len(r.rules), MaxRules)
	}
	if rule := r.rules.at(r.dir.path); rule.Access == Deny {
		return fmt.Errorf("the working folder %s is denied (%s: %s); start elsewhere with -C, or open it with --read", r.dir.path, rule.Path, rule.Reason)
	}
	return nil
}

func (r *resolver) finish() *Plan {
	p, asked := &r.plan, r.policy
	p.Workspace, p.Dir, p.Caller, p.LandlockABI = r.workspace.path, r.dir.path, r.host.Caller, r.host.LandlockABI
	p.Rules, p.Links = r.rules.sorted(), r.hiddenLinks()
	p.Pins, p.asked, p.redirects = r.pins(p.Rules), asked, r.redirects
	p.HostNetwork = asked.Net.Mode == policy.NetHost
	if r.isStrict() || r.isReadOnly() {
		p.Demands = append(p.Demands, Need{Feature: FeatureWrites, Weight: Asked, Reason: "--preset " + string(asked.Preset)})
	}
	if asked.Net.Mode == policy.NetNone {
		p.Demands = append(p.Demands, Need{Feature: FeatureNetwork, Weight: Asked, Reason: "--net none"})
	}
	for _, flag := range routeFlags(asked.Net) {
		if flag != "--deny-host" {
			p.Demands = append(p.Demands, Need{Feature: FeatureRoutes, Weight: Asked, Reason: flag})
		} else {
			p.Demands = append(p.Demands, Need{Feature: FeatureNetwork, Weight: Asked, Reason: flag})
		}
	}
	p.AllowPtrace, p.AllowUserns = policy.On(asked.Allow.Ptrace), policy.On(asked.Allow.Userns)
	p.BestEffort, p.DiscardCache = policy.On(asked.BestEffort), policy.On(asked.Files.DiscardCache)
	p.Denials, p.HostTemp = r.options.Denials, r.isPlain()
	p.Limits = Limits{
		Timeout: time.Duration(asked.Limits.Timeout), Memory: int64(asked.Limits.Memory), Pids: int64(asked.Limits.Pids),
		CPUs: float64(asked.Limits.CPUs), TmpSize: int64(asked.Limits.TmpSize),
	}
	// Files there count as memory, and no process's death frees them.
	if r.options.Named && p.Limits.TmpSize == 0 {
		p.Limits.DefaultTmpSize = p.Limits.Memory / 4
	}
	for _, list := range []*[]string{&p.Watch.Absent, &p.Watch.Present, &p.Watch.SetAside} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return p
}

func (r *resolver) grant(loc location, access Access, origin Origin, reason string) {
	r.rules.add(loc.rule(access, origin, reason))
	r.links = append(r.links, loc.links...)
}

func (r *resolver) isStrict() bool { return r.policy.Preset == policy.PresetStrict }

func (r *resolver) isPlain() bool { return r.policy.Preset == policy.PresetPlain }

// unlessPlain marks a step that adds only defaults.
func (r *resolver) unlessPlain(step func() error) func() error {
	if r.isPlain() {
		return func() error { return nil }
	}
	return step
}

func (r *resolver) addNotice(n report.Notice) { r.plan.Notices = append(r.plan.Notices, n) }

// Skeleton returns the Plan of a sandbox that keeps nothing and can write nothing,
// and that a host refuses if it refuses p.
func (p *Plan) Skeleton() *Plan {
	rules := Rules{{Path: "/", Access: Read, IsDir: true}}
	if i := slices.IndexFunc(p.Rules, Rule.standsIn); i >= 0 {
		rules = append(rules, Rule{Path: p.Rules[i].Path, Access: Read, IsDir: p.Rules[i].IsDir, ActAs: p.Rules[i].ActAs})
	}
	return &Plan{Dir: "/", Rules: rules, Caller: p.Caller, LandlockABI: p.LandlockABI}
}
