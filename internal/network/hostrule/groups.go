package hostrule

import (
	"fmt"
	"slices"
	"strings"
)

// A Group is a set of hosts that one word allows.
type Group struct {
	Name string
	// IsRegistry says that the hosts serve packages. They then take only GET, and the requests in Queries.
	IsRegistry bool
	Hosts      []string
	// Queries are the paths that take a POST which changes nothing.
	Queries []string
	// Variables name the user's mirrors, and so do the settings in Files whose names hold one of Keys.
	// Each file is written as in package defaults, and none lies in a project, which a command can change.
	Variables, Files, Keys []string
}

// allRegistries names every group that IsRegistry.
const allRegistries = "registries"

// Groups is the table of all groups.
var Groups = []Group{
	{
		Name: "npm", IsRegistry: true,
		Hosts:   []string{"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"},
		Queries: []string{"/**/-/npm/v1/security/**"},
		Variables: []string{
			"npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER",
			"COREPACK_NPM_REGISTRY", "BUN_CONFIG_REGISTRY",
		},
		Files: []string{
			"~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "$XDG_CONFIG_HOME/pnpm/rc", "~/.yarnrc",
			"~/.yarnrc.yml", "~/.bunfig.toml", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc",
		},
		Keys: []string{"registry"},
	},
	{
		Name: "pypi", IsRegistry: true,
		Hosts: []string{"pypi.org", "files.pythonhosted.org"},
		Variables: []string{
			"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL",
			"UV_EXTRA_INDEX_URL",
		},
		Files: []string{
			"$XDG_CONFIG_HOME/pip/pip.conf", "~/.pip/pip.conf", "$PIP_CONFIG_FILE", "/etc/pip.conf",
			"$XDG_CONFIG_HOME/uv/uv.toml", "$UV_CONFIG_FILE",
		},
		Keys: []string{"url"},
	},
	{
		Name: "go", IsRegistry: true,
		Hosts:     []string{"proxy.golang.org", "sum.golang.org"},
		Variables: []string{"GOPROXY", "GOSUMDB"},
		Files:     []string{"$GOENV"},
		Keys:      []string{"goproxy", "gosumdb"},
	},
	{
		Name: "cargo", IsRegistry: true,
		Hosts: []string{"crates.io", "index.crates.io", "static.crates.io"},
		Files: []string{"$CARGO_HOME/config.toml", "$CARGO_HOME/config"},
		Keys:  []string{"registry", "index"},
	},
	{
		Name: "maven", IsRegistry: true,
		Hosts: []string{
			"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org",
		},
		Files: []string{"~/.m2/settings.xml"},
		Keys:  []string{"<url>"},
	},
	{
		Name: "rubygems", IsRegistry: true,
		Hosts: []string{"rubygems.org", "index.rubygems.org"},
		Files: []string{"~/.bundle/config", "~/.gemrc"},
		Keys:  []string{"bundle_mirror", "sources"},
	},
	{
		Name: "nuget", IsRegistry: true,
		Hosts: []string{"api.nuget.org", "globalcdn.nuget.org"},
		Files: []string{"~/.nuget/NuGet/NuGet.Config"},
		Keys:  []string{"value="},
	},
	{
		Name: "conda", IsRegistry: true,
		Hosts: []string{"conda.anaconda.org", "repo.anaconda.com"},
		Files: []string{"~/.condarc", "~/.mambarc", "$CONDARC"},
		Keys:  []string{"channel"},
	},
	{
		Name: "github",
		Hosts: []string{
			"github.com", "api.github.com", "codeload.github.com", "uploads.github.com", "raw.githubusercontent.com",
			"objects.githubusercontent.com", "release-assets.githubusercontent.com",
		},
	},
	{Name: "gitlab", Hosts: []string{"gitlab.com"}},
}

// ParseGroups returns the groups that @NAME stands for, and nil for a pattern that has another form.
func ParseGroups(pattern string) ([]Group, error) {
	name, isGroup := strings.CutPrefix(pattern, "@")
	if !isGroup {
		return nil, nil
	}
	found := slices.DeleteFunc(slices.Clone(Groups), func(g Group) bool {
		return g.Name != name && (name != allRegistries || !g.IsRegistry)
	})
	if len(found) > 0 {
		return found, nil
	}
	var names []string
	for _, g := range Groups {
		names = append(names, "@"+g.Name)
	}
	return nil, fmt.Errorf("%.40q is no group of hosts; there are %s and @%s",
		pattern, strings.Join(names, ", "), allRegistries)
}

// Downloads returns the requests that one of a registry's hosts or mirrors takes.
func (g Group) Downloads(host Rule) []RequestRule {
	rule := func(method, path string) RequestRule {
		pattern, _ := parsePathPattern(path) // A test checks the table.
		return RequestRule{Host: host, methods: []string{method}, path: pattern}
	}
	rules := []RequestRule{rule("GET", "/**")}
	for _, path := range g.Queries {
		rules = append(rules, rule("POST", path))
	}
	return rules
}

// NextHosts maps the host that a registry's clients ask first to one that they need next.
var NextHosts = map[string]string{
	"pypi.org":         "files.pythonhosted.org",
	"proxy.golang.org": "sum.golang.org",
	"index.crates.io":  "static.crates.io",
	"rubygems.org":     "index.rubygems.org",
}
