package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitrepo"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/policy"
)

// addCaches overlays each tool's cache that the host has, and redirects the others.
func (r *resolver) addCaches() {
	r.addRedirectDir()
	tools := withCacheSettings(r.host)
	r.plan.GoBin = tools.Path("$GOPATH/bin")
	goModules := cmp.Or(tools.Path("$GOMODCACHE"), tools.Path("$GOPATH/pkg/mod"))
	for _, cache := range defaults.Caches {
		path := tools.Path(cache.Path)
		if path == "" {
			continue
		}
		var redirects []string
		target := filepath.Join(r.plan.Redirected, strings.ToLower(cache.Variable))
		switch cache.Variable {
		case "":
		case defaults.PnpmStore:
			// Even a store that stays in place must be named. Left to itself, pnpm finds that
			// it cannot link from there, and makes a new one in the workspace.
			for _, variable := range r.pnpmVariables(path) {
				r.plan.PnpmStore = path
				r.plan.redirects = append(r.plan.redirects, variable+"="+path)
				redirects = append(redirects, variable+"="+target)
			}
		case "GOPATH":
			redirects = append([]string{"GOPATH=" + target}, r.goBinEntries(tools)...)
		default:
			redirects = []string{cache.Variable + "=" + target}
		}
		if paths.Within(goModules, path) {
			redirects = append(redirects, r.goProxyEntries(goModules)...)
		}
		if len(redirects) == 0 && r.isMissing(path) {
			continue
		}
		r.addCache(path, cache.Reason, cache.Redirected(), redirects)
		if cache.Path == defaults.MavenRepository {
			r.plan.mavenRepository = path
		}
	}
	r.addLFSCache()
	for _, entry := range defaults.NotCached {
		loc, err := hostfs.LocateExisting(tools.Path(entry.Path))
		if err == nil && r.rules.at(loc.Path).Access == Cache {
			rule := newRule(loc, Read, Default, entry.Reason)
			rule.MayVanish = true
			r.rules.add(rule)
		}
	}
}

// addRedirectDir chooses and grants the directory that redirected caches go to.
func (r *resolver) addRedirectDir() {
	if r.plan.State == "" {
		// Nothing can be kept, so they last for the run.
		r.plan.Redirected = "/tmp/cordon-cache"
		return
	}
	access := Write
	if policy.On(r.policy.Files.DiscardCache) {
		access = Cow
	}
	r.plan.CacheOwner = CacheOwner(r.plan.State, r.workspace.Path)
	r.plan.Redirected = r.plan.State.Store(r.plan.CacheOwner).Plain()
	r.grantInState(r.plan.Redirected, access, "caches that the host lacks, kept for this workspace")
}

// CacheOwner returns the workspace whose store has the caches of another. A linked worktree uses those of its
// repository, unless it has kept some of its own.
func CacheOwner(stateDir state.Dir, workspace string) string {
	checkout := gitrepo.Open(workspace)
	if checkout.GitDir == checkout.CommonDir || !checkout.PointsBack() || stateDir.Store(workspace).HasCaches() {
		return workspace
	}
	if filepath.Base(checkout.CommonDir) == ".git" {
		return filepath.Dir(checkout.CommonDir)
	}
	return checkout.CommonDir
}

// addLFSCache lets git read a checkout that it cannot write, since LFS stores each file that git compares.
func (r *resolver) addLFSCache() {
	if r.rules.at(r.workspace.Path).Access != Read {
		return
	}
	gitDir := gitrepo.Open(r.workspace.Path).CommonDir
	if store := filepath.Join(gitDir, "lfs"); gitDir != "" && exists(store) && r.rules.at(store).Access == Read {
		setting := singleQuote("lfs.storage=" + filepath.Join(r.plan.Redirected, "lfs"))
		settings := strings.TrimSpace(r.plan.envRules.Value(r.options.Environ, "GIT_CONFIG_PARAMETERS") + " " + setting)
		r.addCache(store, "the files of Git LFS", "", []string{"GIT_CONFIG_PARAMETERS=" + settings})
	}
}

// addCache overlays the cache at path if it can, and else applies redirects, the entries that move it to the
// directory called redirected.
func (r *resolver) addCache(path, reason, redirected string, redirects []string) {
	loc, err := hostfs.Locate(path)
	outer := r.rules.at(loc.Path)
	switch {
	case err != nil, !r.trusts(loc):
		r.plan.redirects = append(r.plan.redirects, redirects...)
	case outer.Access == Cache:
		// If a backend cannot overlay the outer cache, this one must move too.
		outer.Redirects = slices.Concat(outer.Redirects, redirects)
		r.rules[outer.Path] = outer
	case outer.Access == Write && !r.holdsHome(outer.Path):
		// The cache is the project's own.
	case outer.Origin == User && outer.Path == loc.Path && outer.Access.Writable():
		// The user has decided.
	case outer.Access == Private && (!loc.Exists() || outer.Path == loc.Path):
		// The tool can make it afresh.
	case (outer.Access != Deny || outer.Closes()) && r.canOverlay(loc):
		rule := newRule(loc, Cache, Default, reason)
		rule.Redirects = redirects
		if redirected != "" && exists(filepath.Join(r.plan.Redirected, redirected)) {
			rule.Redirected = redirected
		}
		rule.MayVanish = true
		r.grant(loc, rule)
	default:
		r.plan.redirects = append(r.plan.redirects, redirects...)
		// Root may be using another user's cache, which it can still read.
		r.show(path, reason)
	}
}

// canOverlay requires a directory of the caller's own: an overlay cannot copy up a file whose
// owner or group is unmapped.
func (r *resolver) canOverlay(loc hostfs.Location) bool {
	return loc.IsDir() && hostfs.OwnerOf(loc.Info) == r.host.Caller && !r.rules.has(loc.Path) && r.mayHide(loc.Path)
}

// pnpmVariables returns the variables by which to tell pnpm where its store is, or none if pnpm is not in use.
func (r *resolver) pnpmVariables(store string) []string {
	inWorkspace := func(name string) bool { return exists(filepath.Join(r.workspace.Path, name)) }
	hasPnpm := func(dir string) bool { return exists(filepath.Join(dir, "pnpm")) }
	switch {
	case inWorkspace("pnpm-lock.yaml"), inWorkspace("pnpm-workspace.yaml"):
		return []string{defaults.PnpmStore, defaults.OldPnpmStore}
	case !exists(store) && !slices.ContainsFunc(filepath.SplitList(r.host.Variable("PATH")), hasPnpm):
		return nil
	case inWorkspace("package-lock.json"):
		// The project uses npm, which warns about the old variable.
		return []string{defaults.PnpmStore}
	default:
		return []string{defaults.PnpmStore, defaults.OldPnpmStore}
	}
}

// withCacheSettings returns host with a variable for each cache that a tool's settings have moved.
func withCacheSettings(host hostfs.Host) hostfs.Host {
	texts := map[string]string{}
	for _, setting := range defaults.CacheSettings {
		value := host.Variable(setting.Key)
		if setting.File != "" {
			if _, isRead := texts[setting.File]; !isRead {
				texts[setting.File], _ = untrusted.Read(host.Path(setting.File))
			}
			value = settingIn(texts[setting.File], setting.Key)
		}
		if path, err := host.Expand(value, "."); err == nil && host.Variable(setting.Variable) == "" {
			host.Environ = env.Set(slices.Clone(host.Environ), setting.Variable, path)
		}
	}
	return host
}

// settingIn returns the last value of key in a file of KEY=VALUE or KEY: VALUE lines.
func settingIn(text, key string) (value string) {
	for line := range strings.Lines(text) {
		if end := strings.IndexAny(line, "=:"); end >= 0 && strings.TrimSpace(line[:end]) == key {
			value = strings.Trim(line[end+1:], " \t\r\n\"'")
		}
	}
	return value
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
