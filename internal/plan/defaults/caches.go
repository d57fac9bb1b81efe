package defaults

import "strings"

// A Cache is a tool's cache. A sandbox starts with the host's copy, which it never changes.
type Cache struct {
	Path, Reason string
	// Variable, if set, moves the cache when it is absent or cannot be overlaid.
	Variable string
}

// Redirected returns the cache's path among the redirected ones, or "" if no variable moves it.
func (c Cache) Redirected() string {
	if c.Variable == "" {
		return ""
	}
	return strings.ToLower(c.Variable) + strings.TrimPrefix(c.Path, "$"+c.Variable)
}

// Pnpm reads one of these variables, depending on its version.
const (
	PnpmStore    = "pnpm_config_store_dir"
	OldPnpmStore = "npm_config_store_dir"
)

// MavenRepository is a cache that no variable moves.
const MavenRepository = "~/.m2/repository"

// Caches lists an outer directory first, so that its overlay also serves the caches inside it.
var Caches = []Cache{
	{
		Path:     "$XDG_CACHE_HOME",
		Reason:   "the caches of Go, pip, uv, Yarn, ccache and most others",
		Variable: "XDG_CACHE_HOME",
	},
	{Path: "$GOPATH/pkg", Reason: "Go's modules and checksums", Variable: "GOPATH"},
	{Path: "$GOMODCACHE", Reason: "Go's modules", Variable: "GOMODCACHE"},
	{Path: "$GOCACHE", Reason: "Go's build cache", Variable: "GOCACHE"},
	{Path: "$npm_config_cache", Reason: "npm's cache", Variable: "npm_config_cache"},
	{Path: "$" + PnpmStore, Reason: "pnpm's store", Variable: PnpmStore},
	{Path: "$CARGO_HOME", Reason: "cargo's crates and locks", Variable: "CARGO_HOME"},
	{Path: "$PIP_CACHE_DIR", Reason: "pip's cache", Variable: "PIP_CACHE_DIR"},
	{Path: "$UV_CACHE_DIR", Reason: "uv's cache", Variable: "UV_CACHE_DIR"},
	{Path: "$YARN_CACHE_FOLDER", Reason: "Yarn's cache", Variable: "YARN_CACHE_FOLDER"},
	{Path: "$CCACHE_DIR", Reason: "ccache's cache", Variable: "CCACHE_DIR"},
	{Path: "$GRADLE_USER_HOME", Reason: "Gradle's cache"},
	{Path: MavenRepository, Reason: "Maven's cache"},
	{Path: "~/.m2/wrapper", Reason: "the Mavens that projects fetch"},
	{Path: "~/.yarn/berry", Reason: "Yarn's cache"},
	{Path: "~/.bun/install/cache", Reason: "Bun's cache"},
	{Path: "~/.nuget/packages", Reason: "NuGet's cache"},
	{Path: "~/.ccache", Reason: "ccache's cache"},
}

// NotCached stay read-only inside a cache, where a copy would hide the host's later changes.
var NotCached = []Entry{
	{Path: "$CARGO_HOME/bin", Reason: "programs, not a cache"},
	{Path: "$GRADLE_USER_HOME/init.d", Reason: "settings, not a cache"},
}

// A CacheSetting is another way to give Variable its value: Key in a tool's settings File or,
// without a File, the variable named Key.
type CacheSetting struct {
	Variable, File, Key string
}

// CacheSettings are in order of precedence. The variable itself comes before them all.
var CacheSettings = []CacheSetting{
	{Variable: "npm_config_cache", Key: "NPM_CONFIG_CACHE"},
	{Variable: "npm_config_cache", File: "~/.npmrc", Key: "cache"},
	{Variable: PnpmStore, Key: OldPnpmStore},
	{Variable: PnpmStore, File: "$XDG_CONFIG_HOME/pnpm/config.yaml", Key: "storeDir"},
	{Variable: PnpmStore, File: "$XDG_CONFIG_HOME/pnpm/rc", Key: "store-dir"},
	{Variable: PnpmStore, File: "~/.npmrc", Key: "store-dir"},
	{Variable: "GOPATH", File: "$GOENV", Key: "GOPATH"},
	{Variable: "GOMODCACHE", File: "$GOENV", Key: "GOMODCACHE"},
	{Variable: "GOCACHE", File: "$GOENV", Key: "GOCACHE"},
}
