package env

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
)

// ProxyEntries returns the entries that lead programs to a proxy on the sandbox's loopback.
// login may be empty.
// observeOnly says that the proxy allows no host, and is there to record what is asked of it.
func (r Rules) ProxyEntries(port uint16, login string, observeOnly bool) []string {
	direct := "localhost,127.0.0.1,::1"
	if observeOnly {
		// The command must still reach every address that it could without the proxy.
		direct += ",0.0.0.0,127.0.0.0/8"
	}
	if login != "" {
		login += "@"
	}
	var entries []string
	add := func(name, value string) {
		// A variable that the user named in one case also stands for the other.
		if !r.names(strings.ToLower(name)) && !r.names(strings.ToUpper(name)) {
			entries = append(entries, name+"="+value)
		}
	}
	for _, name := range defaults.ProxyVariables {
		add(name, fmt.Sprintf("http://%s127.0.0.1:%d", login, port))
	}
	for _, name := range defaults.NoProxyVariables {
		add(name, direct)
	}
	add("NODE_USE_ENV_PROXY", "1")
	return entries
}

// isProxyVariable reports whether a variable of the caller's would lead past cordon's proxy.
func isProxyVariable(name string) bool {
	known := slices.Concat(defaults.ProxyVariables, defaults.NoProxyVariables, defaults.OtherProxyVariables)
	return slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(name, other) })
}
