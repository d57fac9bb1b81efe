package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/policy"
)

// A toolCache starts warm from the host's copy, which never changes.
type toolCache struct {
	listedPath
	// variable moves a cache that is absent or cannot be overlaid.
	variable string
}

// pnpm reads one of these, by its version.
const pnpmStore, oldPnpmStore = "pnpm_config_store_dir", "npm_config_store_dir"

// toolCaches has outer directories first, which then serve those inside them.
var toolCaches = []toolCache{
	{listedPath{"$XDG_CACHE_HOME", "the caches of Go, pip, uv, Yarn, ccache and most others"}, "XDG_CACHE_HOME"},
	{listedPath{"$GOPATH/pkg", "Go's modules and checksums"}, "GOPATH"},
	{listedPath{"$GOMODCACHE", "Go's modules"}, "GOMODCACHE"},
	{listedPath{"$GOCACHE", "Go's build cache"}, "GOCACHE"},
	{listedPath{"$npm_config_cache", "npm's cache"}, "npm_config_cache"},
	{listedPath{"$" + pnpmStore, "pnpm's store"}, pnpmStore},
	{listedPath{"$CARGO_HOME", "cargo's crates and locks"}, "CARGO_HOME"},
	{listedPath{"$PIP_CACHE_DIR", "pip's cache"}, "PIP_CACHE_DIR"},
	{listedPath{"$UV_CACHE_DIR", "uv's cache"}, "UV_CACHE_DIR"},
	{listedPath{"$YARN_CACHE_FOLDER", "Yarn's cache"}, "YARN_CACHE_FOLDER"},
	{listedPath{"$CCACHE_DIR", "ccache's cache"}, "CCACHE_DIR"},
	{listedPath{"$GRADLE_USER_HOME", "Gradle's cache"}, ""},
	{listedPath{"~/.m2/repository", "Maven's cache"}, ""},
	{listedPath{"~/.yarn/berry", "Yarn's cache"}, ""},
	{listedPath{"~/.bun/install/cache", "Bun's cache"}, ""},
	{listedPath{"~/.nuget/packages", "NuGet's cache"}, ""},
	{listedPath{"~/.ccache", "ccache's cache"}, ""},
}

// notCached stay read-only in a cache, where a copy would hide the host's later changes.
var notCached = []listedPath{
	{"$CARGO_HOME/bin", "programs, not a cache"},
	{"$CARGO_HOME/config.toml", "settings, not a cache"},
	{"$GRADLE_USER_HOME/init.d", "settings, not a cache"},
}

// cacheSettings are the other ways to say where a cache is, strongest first: a
// variable's other spelling, or a key in a tool's settings.
var cacheSettings = []struct{ variable, file, key string }{
	{"npm_config_cache", "", "NPM_CONFIG_CACHE"},
	{"npm_config_cache", "~/.npmrc", "cache"},
	{pnpmStore, "", oldPnpmStore},
	{pnpmStore, "$XDG_CONFIG_HOME/pnpm/rc", "store-dir"},
	{pnpmStore, "~/.npmrc", "store-dir"},
	{"GOPATH", "$GOENV", "GOPATH"},
	{"GOMODCACHE", "$GOENV", "GOMODCACHE"},
	{"GOCACHE", "$GOENV", "GOCACHE"},
}

func (r *resolver) addCaches() error {
	if err := r.denyStateFolder(); err != nil {
		return err
	}
	// Where nothing can be kept, a redirected cache lasts for the run.
	plain := "/tmp/cordon-cache"
	if r.plan.State != "" {
		plain = r.plan.State.Store(r.workspace.path).Plain()
		rule := Rule{Path: plain, Access: Write, IsDir: true, Kept: true, Reason: "caches that the host lacks, kept for this workspace"}
		if policy.On(r.policy.Files.DiscardCache) {
			rule.Access = Cow
		}
		r.rules.add(rule)
	}
	r.plan.Redirected = plain
	tools := r.host.withCacheSettings()
	modules := tools.goModules()
	for _, cache := range toolCaches {
		path, variables := tools.place(cache.path), strings.Fields(cache.variable)
		if cache.variable == pnpmStore {
			variables = r.pinPnpmStore(path)
		}
		var redirects []string
		for _, variable := range variables {
			redirects = append(redirects, variable+"="+filepath.Join(plain, strings.ToLower(cache.variable)))
		}
		if cache.variable == "GOPATH" {
			redirects = append(redirects, r.grantedGoPrograms(tools)...)
		}
		if path != "" && paths.Within(modules, path) {
			redirects = append(redirects, r.hostModules(modules)...)
		}
		if _, err := os.Stat(path); err == nil || path != "" && len(redirects) > 0 {
			r.addCache(path, cache.reason, redirects)
		}
	}
	for _, entry := range notCached {
		if loc, err := locateExisting(tools.place(entry.path)); err == nil && r.rules.at(loc.path).Access == Cache {
			rule := loc.rule(Read, Default, entry.reason)
			rule.Fleeting = true
			r.rules.add(rule)
		}
	}
	return nil
}

// pinPnpmStore names the store even where it is not moved. Left to itself, pnpm
// finds that it cannot link from there, and makes one in the workspace.
func (r *resolver) pinPnpmStore(path string) (variables []string) {
	has := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	inWorkspace := func(name string) bool { return has(filepath.Join(r.workspace.path, name)) }
	inPath := func(dir string) bool { return has(filepath.Join(dir, "pnpm")) }
	switch {
	case path == "":
		return nil
	case inWorkspace("pnpm-lock.yaml"), inWorkspace("pnpm-workspace.yaml"):
		variables = []string{pnpmStore, oldPnpmStore}
	case !has(path) && !slices.ContainsFunc(filepath.SplitList(r.host.variable("PATH")), inPath):
		return nil
	case inWorkspace("package-lock.json"):
		variables = []string{pnpmStore} // npm warns of the old one
	default:
		variables = []string{pnpmStore, oldPnpmStore}
	}
	for _, variable := range variables {
		r.redirects = append(r.redirects, variable+"="+path)
	}
	return variables
}

func (r *resolver) addCache(path, reason string, redirects []string) {
	loc, err := locate(path)
	outer := r.rules.at(loc.path)
	_, planted := r.suspectLink(loc)
	switch {
	case err != nil, planted:
	case outer.Access == Cache:
		// If that one is skipped, this one must move too.
		outer.Redirects = slices.Concat(outer.Redirects, redirects)
		r.rules[outer.Path] = outer
		return
	case outer.Access == Write && !r.holdsHome(outer.Path), outer.Origin == User && outer.Path == loc.path && outer.Access.Writable():
		return // it is the project's own, or the user has decided
	case outer.Access == Private && (loc.info == nil || outer.Path == loc.path):
		return
	case outer.Access != Deny && r.canOverlay(loc):
		rule := loc.rule(Cache, Default, reason)
		rule.Redirects, rule.Fleeting = redirects, true
		r.rules.add(rule)
		r.links = append(r.links, loc.links...)
		return
	}
	r.redirects = append(r.redirects, redirects...)
}

// canOverlay needs the caller's own directory: copying up a file of an unmapped
// owner or group fails.
func (r *resolver) canOverlay(loc location) bool {
	return loc.info != nil && loc.info.IsDir() && ownerOf(loc.info) == r.host.Caller && !r.rules.has(loc.path) && r.mayHide(loc.path)
}

// withCacheSettings returns h as the tools see it.
func (h Host) withCacheSettings() Host {
	texts := map[string]string{}
	for _, s := range cacheSettings {
		value := h.variable(s.key)
		if s.file != "" {
			if _, read := texts[s.file]; !read {
				texts[s.file], _ = textfile.ReadUntrusted(h.place(s.file))
			}
			value = settingIn(texts[s.file], s.key)
		}
		if path, err := h.expand(value, "."); err == nil && h.variable(s.variable) == "" {
			h.Environ = setVariable(slices.Clone(h.Environ), s.variable, path)
		}
	}
	return h
}

func settingIn(text, key string) (value string) {
	for line := range strings.Lines(text) {
		if name, rest, found := strings.Cut(line, "="); found && strings.TrimSpace(name) == key {
			value = strings.Trim(rest, " \t\r\n\"'")
		}
	}
	return value
}
