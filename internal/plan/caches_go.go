package plan

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// goProxyEntries returns the entries by which Go, once its cache is redirected, still finds the
// modules in the host's cache. That has the layout of a module proxy.
func (r *resolver) goProxyEntries(modules string) []string {
	downloads := filepath.Join(modules, "cache", "download")
	if rule := r.rules.at(downloads); !exists(downloads) || rule.Access == Deny && !rule.Closes() {
		return nil
	}
	location := url.URL{Scheme: "file", Path: filepath.ToSlash(downloads)}
	local := strings.ReplaceAll(location.String(), ",", "%2C")
	proxies := r.goSetting("GOPROXY")
	if r.plan.offline || proxies == "off" {
		// Without GONOPROXY, Go would try to fetch a private module from its repository.
		return []string{"GOPROXY=" + local + "," + cmp.Or(proxies, "off"), "GONOPROXY=none"}
	}
	// The cache comes second. If it were asked first, its newest version would pass for the latest.
	if first, _, _ := strings.Cut(strings.ReplaceAll(proxies, "|", ","), ","); strings.Contains(first, "://") {
		return []string{"GOPROXY=" + first + "|" + local + "," + proxies}
	}
	return nil
}

// goBinEntries returns the entry that keeps `go install` in the host's directory, if the user
// made that writable, once GOPATH is redirected.
func (r *resolver) goBinEntries(tools hostfs.Host) []string {
	loc, err := hostfs.Locate(tools.Path("$GOPATH/bin"))
	if err != nil || r.rules[loc.Path].Access != Write || r.goSetting("GOBIN") != "" {
		return nil
	}
	return []string{"GOBIN=" + loc.Path}
}

// goSetting returns a setting of the go command as the command will see it.
func (r *resolver) goSetting(name string) string {
	if value := r.plan.envRules.Value(r.options.Environ, name); value != "" {
		return value
	}
	text, _ := untrusted.Read(r.host.Path("$GOENV"))
	return settingIn(credential.Redact(text), name)
}
