package plan

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/policy"
)

func (h Host) goModules() string { return cmp.Or(h.place("$GOMODCACHE"), h.place("$GOPATH/pkg/mod")) }

// hostModules returns the variables by which a redirected Go still finds the
// modules in the host's cache, which has a module proxy's layout.
func (r *resolver) hostModules(cache string) []string {
	downloads := filepath.Join(cache, "cache", "download")
	if _, err := os.Stat(downloads); err != nil || r.rules.at(downloads).Access == Deny {
		return nil
	}
	local := strings.ReplaceAll((&url.URL{Scheme: "file", Path: filepath.ToSlash(downloads)}).String(), ",", "%2C")
	proxies := r.goSetting("GOPROXY")
	if r.policy.Net.Mode != policy.NetHost && len(r.policy.Net.AllowHosts)+len(r.policy.Net.Forward) == 0 || proxies == "off" {
		// Go would try to fetch a private module from its repository.
		return []string{"GOPROXY=" + local + "," + cmp.Or(proxies, "off"), "GONOPROXY=none"}
	}
	// Asked first, the cache would pass its own versions off as the latest.
	if first, _, _ := strings.Cut(strings.ReplaceAll(proxies, "|", ","), ","); strings.Contains(first, "://") {
		return []string{"GOPROXY=" + first + "|" + local + "," + proxies}
	}
	return nil
}

// goSetting returns a setting of the go command as the command will see it.
func (r *resolver) goSetting(name string) string {
	if value := r.incoming(name); value != "" {
		return value
	}
	text, _ := textfile.ReadUntrusted(r.host.place("$GOENV"))
	return settingIn(credential.Redact(text), name)
}

// grantedGoPrograms keeps `go install` in a directory that the user made writable for it, when GOPATH is redirected.
func (r *resolver) grantedGoPrograms(tools Host) []string {
	loc, err := locate(tools.place("$GOPATH/bin"))
	if err != nil || r.rules[loc.path].Access != Write || r.goSetting("GOBIN") != "" {
		return nil
	}
	return []string{"GOBIN=" + loc.path}
}
