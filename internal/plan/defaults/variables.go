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

// OfflineVariables are set where no route leads out. Without them, npm tries for over a minute even a host that
// does not exist, and asks for its own new version in a run that needs no network.
var OfflineVariables = []string{"npm_config_fetch_retries=0", "npm_config_update_notifier=false"}

// TrustVariables name a file of certificate authorities. Most replace the system's, so cordon's bundle holds those too.
var TrustVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "npm_config_cafile",
	"NPM_CONFIG_CAFILE", "DENO_CERT", "REQUESTS_CA_BUNDLE", "PIP_CERT", "HTTPLIB2_CA_CERTS", "CONDA_SSL_VERIFY",
	"CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "BUNDLE_SSL_CA_CERT",
	"NIX_SSL_CERT_FILE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "CODEX_CA_CERTIFICATE",
}

// TrustSettings name such a file in a tool's settings, which one of TrustVariables outranks.
var TrustSettings = []struct{ File, Key string }{
	{File: "~/.npmrc", Key: "cafile"},
	{File: "$XDG_CONFIG_HOME/pip/pip.conf", Key: "cert"},
	{File: "~/.pip/pip.conf", Key: "cert"},
	{File: "/etc/pip.conf", Key: "cert"},
	{File: "$CARGO_HOME/config.toml", Key: "cainfo"},
	{File: "~/.gitconfig", Key: "sslCAInfo"},
	{File: "~/.condarc", Key: "ssl_verify"},
}
