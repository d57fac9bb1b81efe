package defaults

// StrictVariables are the patterns of all the variables that the strict preset passes.
var StrictVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "PWD", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*",
	"TERM", "COLORTERM", "NO_COLOR",
}

// ProxyVariables get the URL of cordon's proxy. Those of npm, Yarn and cargo outrank a proxy
// in the tool's settings, which could not be reached.
var ProxyVariables = []string{
	"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
	"npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "CARGO_HTTP_PROXY",
}

// NoProxyVariables keep connections to the sandbox's own loopback away from the proxy.
var NoProxyVariables = []string{"no_proxy", "NO_PROXY", "npm_config_noproxy"}

// OtherProxyVariables are only removed, since they would lead a program past cordon's proxy.
var OtherProxyVariables = []string{"ftp_proxy", "grpc_proxy", "pip_proxy", "rsync_proxy"}
