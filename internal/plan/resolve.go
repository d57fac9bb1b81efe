package plan

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/compat/agent"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/glob"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/policy"
)

// MaxRules bounds a Plan, since each rule is a mount that every start pays for.
const MaxRules = 20000

// A resolver holds a Plan in the making.
type resolver struct {
	// The inputs do not change. The policy includes what its agent needs.
	policy  policy.Policy
	host    hostfs.Host
	options Options
	// secrets has the policy's secrets and their sources, which stay hidden also where its routes are taken back.
	secrets policy.Net

	plan  Plan
	rules ruleSet

	dir, workspace hostfs.Location
	// homes holds the real paths of Host.Home and Host.AccountHome.
	homes []string
	// neededLinks lead to paths that the command is meant to reach, and guardedLinks to
	// paths that it must not change.
	neededLinks, guardedLinks []Link
	// deferredReads wait until the default rules are known.
	deferredReads []deferredRead
	// homeEntries holds what each closed home directory had in it, by name.
	homeEntries map[string]map[string]fs.DirEntry
	// realBaseDirs is filled once, by baseDirs.
	realBaseDirs []string
	// programDirs are the directories of PATH that have been looked at, and prefixes the toolchains above them.
	programDirs, prefixes []string
	// shellFiles are the start-up files that have been read.
	shellFiles []string
	// absentLogins are the credential stores and settings that the host may create during the run.
	absentLogins []defaults.Store
	// projectFiles yields the files in the workspace that may hold credentials.
	projectFiles func() *gitrepo.HiddenSearch
	// secretNeeds and secretErr say what follows from the project's files that hold a secret.
	secretNeeds []Need
	secretErr   error
	// gitConfig is read once, by globalGitConfig.
	gitConfig *gitrepo.Config
}

// Resolve works out what p means on host.
func Resolve(p policy.Policy, host hostfs.Host, options Options) (*Plan, error) {
	r, err := newResolver(p, host, options)
	if err != nil {
		return nil, err
	}
	// The order matters: each step reads the rules that those before it have added.
	steps := []func() error{
		r.addWorkspace,     // The workspace is writable, and the rest of the host read-only.
		r.addUserRules,     // The user's rules on paths come before any default.
		r.addDefaults,      // These are the private and closed directories, caches and credentials.
		r.addAllowances,    // Sockets, devices and ssh's files may lie in what a default hides.
		r.addSecrets,       // Their files are denied before any settings are shown.
		r.addRoutes,        // The proxy changes ssh's settings, and shows cordon's binary.
		r.redactSettings,   // What a store or the user denies stays denied.
		r.addStandIns,      // The search for these has gone on meanwhile.
		r.hideSecrets,      // All the texts that are shown are now known.
		r.addDeferredReads, // All that hides a secret is now known.
		r.sealHomes,        // All that is shown in a home directory is now known.
		r.addGuards,        // All that is writable is now known.
		r.denyHostSockets,  // Not even --write opens a socket.
		r.prepareForRoot,   // This amends the other rules, so it follows them all.
		r.buildEnvironment, // The caches and the proxy have added their variables.
		r.check,
		r.finish,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &r.plan, nil
}

// newResolver settles the Policy, by applying Options.ReadOnly and expanding the agent.
func newResolver(p policy.Policy, host hostfs.Host, options Options) (*resolver, error) {
	secrets := p.Net
	if options.Vault == nil {
		options.Vault = &Vault{}
	}
	if options.ReadOnly {
		p.Files.DiscardCache = new(true)
		p.Net = policy.Net{}
		p.Allow = policy.Allow{}
	}
	resolved := Plan{Caller: host.Caller, LandlockABI: host.LandlockABI, Denials: options.Denials}
	resolved.HasListener = host.HasListener
	resolved.offline = p.Net.Mode != policy.NetHost && p.Net.Mode != policy.NetAsk &&
		len(p.Net.AllowHosts)+len(p.Net.Forward)+len(p.Net.Secrets)+len(p.Net.AllowRequests)+len(p.Net.AllowPush) == 0
	if p.Preset != policy.PresetPlain || options.KeepProtections {
		resolved.State = host.StateDir()
		if p.Agent != "" && !options.ReadOnly {
			var err error
			if p, resolved.AgentDir, err = expandAgent(p, resolved.State); err != nil {
				return nil, fmt.Errorf("--agent: %w", err)
			}
		}
	}
	resolved.envRules = env.NewRules(withScrubbing(p, options), string(host.System))
	return &resolver{policy: p, host: host, options: options, secrets: secrets, plan: resolved, rules: ruleSet{}}, nil
}

// expandAgent returns p laid over what its agent needs, and the agent's own directory.
func expandAgent(p policy.Policy, stateDir state.Dir) (_ policy.Policy, agentDir string, _ error) {
	needs, err := agent.NeedsOf(p.Agent)
	if err != nil {
		return p, "", err
	}
	if stateDir == "" {
		return p, "", errors.New("cordon has no folder to keep its login in; " + moveStateDir)
	}
	agentDir = stateDir.Agent(string(p.Agent))
	return needs.Policy(agentDir, p.Net.Mode).Merge(p), agentDir, nil
}

func (r *resolver) addDefaults() error {
	r.addPrivateDirs()
	if !r.isPlain() {
		r.closeHomes()
	}
	r.showNeededPaths()
	if r.isPlain() {
		return r.addKeptDenials()
	}
	r.grantGitDir()
	r.showCheckout()
	// This refuses any rule in the state directory, so it precedes those that cordon adds there.
	if err := r.denyStateDir(); err != nil {
		return err
	}
	r.addCaches()
	if r.plan.AgentDir != "" {
		r.grantInState(r.plan.AgentDir, Write, "the agent's own settings, login and history")
	}
	// Some credentials lie in a cache.
	r.denyCredentials()
	r.showToolchains(r.host, filepath.SplitList(r.host.Variable("PATH")))
	return nil
}

func (r *resolver) check() error {
	files := r.policy.Files
	if r.isPlain() && (len(files.Cache) > 0 || policy.On(files.Review) || r.policy.Agent != "") {
		return errors.New("--cache, --review and --agent keep things in cordon's state folder, " +
			"which --preset plain does not protect; take another preset")
	}
	if len(r.rules) > MaxRules {
		return fmt.Errorf("the rules name %d paths, and the limit is %d; name folders in place of the files in them, "+
			"or --unguard one that is full of repositories", len(r.rules), MaxRules)
	}
	// Another tool's dialect has no flag to advise, and may show the directory by a mount of its own.
	if rule := r.rules.at(r.dir.Path); rule.Access == Deny && !rule.Closes() && !r.options.KeepProtections {
		return fmt.Errorf("%w, or open it with --read", deniedDirError(r.dir.Path, rule))
	}
	return nil
}

func deniedDirError(dir string, rule Rule) error {
	return fmt.Errorf("the working folder %s is denied (%s: %s); start elsewhere with -C", dir, rule.Path, rule.Reason)
}

// finish fills in what follows from the final rules, and what is copied from the Policy.
func (r *resolver) finish() error {
	p := &r.plan
	p.Workspace = r.workspace.Path
	p.CacheOwner = cmp.Or(p.CacheOwner, p.Workspace)
	p.Dir = r.dir.Path
	p.homes = r.homes
	p.executable = r.host.Executable
	p.Rules = r.rules.sorted()
	p.Links = r.hiddenLinks()
	p.Siblings = p.siblings()
	p.Pins = r.pins(p.Rules)
	for _, list := range []*[]string{&p.Watch.Absent, &p.Watch.Present, &p.Watch.SetAside} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	p.hasGlobs = r.isStrict() ||
		slices.ContainsFunc(slices.Concat(r.policy.Files.Read, r.policy.Files.Deny), glob.IsPattern)

	p.Named = r.options.Named
	p.HostTemp = r.isPlain()
	p.HostNetwork = r.policy.Net.Mode == policy.NetHost
	p.AllowPtrace = policy.On(r.policy.Allow.Ptrace)
	p.AllowUserns = policy.On(r.policy.Allow.Userns)
	p.BestEffort = policy.On(r.policy.BestEffort)
	p.DiscardCache = policy.On(r.policy.Files.DiscardCache)
	p.RunID = strings.ToLower(rand.Text()[:10])
	if p.Denials {
		p.baseDirs = r.baseDirs()
		p.runByHost = r.homeGuards()
	}
	p.Undo = r.undo()
	p.Limits = r.limits()
	p.FlagNeeds = r.flagNeeds()
	if r.isReviewed() {
		if err := p.addReview(); err != nil {
			return fmt.Errorf("--review: %w", err)
		}
	}
	return nil
}

func (r *resolver) limits() Limits {
	asked := r.policy.Limits
	limits := Limits{
		Timeout: time.Duration(asked.Timeout),
		Memory:  int64(asked.Memory),
		Pids:    int64(asked.Pids),
		CPUs:    float64(asked.CPUs),
		TmpSize: int64(asked.TmpSize),
	}
	// Temporary files count as memory, and in a named sandbox they outlive the command that wrote them.
	if r.options.Named && limits.TmpSize == 0 {
		limits.DefaultTmpSize = limits.Memory / 4
	}
	return limits
}

// flagNeeds lists the features that the Policy asks for other than through a rule on a path.
func (r *resolver) flagNeeds() []Need {
	needs := r.secretNeeds
	add := func(feature Feature, reason string) {
		needs = append(needs, Need{Feature: feature, Level: Requested, Reason: reason})
	}
	if r.plan.AgentDir != "" && r.policy.Net.Mode != policy.NetHost {
		add(FeatureRoutes, "the hosts of --agent, which --net host would open with all others")
	}
	if r.isStrict() || r.isReadOnly() {
		add(FeatureWrites, "--preset "+string(r.policy.Preset))
	}
	if r.policy.Net.Mode == policy.NetNone {
		add(FeatureNetwork, "--net none")
	}
	for _, flag := range routeFlags(r.policy.Net) {
		if flag == "--deny-host" || flag == "--deny-request" {
			add(FeatureNetwork, flag)
		} else {
			add(FeatureRoutes, flag)
		}
	}
	return needs
}

// grant adds the rule for a path that the command is meant to reach, by whichever links led to it.
func (r *resolver) grant(loc hostfs.Location, rule Rule) {
	r.rules.add(rule)
	r.needLinks(loc)
}

func (r *resolver) needLinks(loc hostfs.Location) {
	r.neededLinks = append(r.neededLinks, loc.Links...)
}

func (r *resolver) guardLinks(loc hostfs.Location) {
	r.guardedLinks = append(r.guardedLinks, loc.Links...)
}

func (r *resolver) isStrict() bool { return r.policy.Preset == policy.PresetStrict }

func (r *resolver) isPlain() bool { return r.policy.Preset == policy.PresetPlain }

func (r *resolver) isReviewed() bool { return policy.On(r.policy.Files.Review) }

func (r *resolver) isReadOnly() bool {
	return r.policy.Preset == policy.PresetReadOnly || r.options.ReadOnly
}
