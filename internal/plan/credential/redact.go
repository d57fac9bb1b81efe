package credential

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// The patterns are compiled only if a file has a line that needs them.
var (
	urlUser       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^\s"'@]+@`) })
	secretElement = sync.OnceValue(func() *regexp.Regexp {
		const name = `(?:password|passphrase|privateKey|token|httpHeaders|apikeys|packageSourceCredentials)`
		return regexp.MustCompile(`(?is)(<` + name + `>)(\s*|\s*[^$\s].*?)(</` + name + `>)`)
	})
	// setting matches a secret's key, what follows it, and its value, in INI, TOML, YAML and XML.
	setting = sync.OnceValue(func() *regexp.Regexp {
		const separator = `(["']?\s*[=:>]\s*|["']?\s+["'])`
		const value = `("[^"]*"|'[^']*'|[^<\r\n]*)`
		return regexp.MustCompile(`(?i)(` + strings.Join(secretKeyEndings, "|") + `)` + separator + value)
	})
)

var (
	// anySetting is setting for any key.
	anySetting = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([A-Za-z_][\w.-]*)(["']?\s*[=:]\s*)("[^"]*"|'[^']*'|[^\s,)][^\r\n]*)`)
	})
	// condaToken is in a channel's URL.
	condaToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://[^\s]*?)/t/[^/\s$]+`) })
)

// bundlerSections are those of Bundler's keys that hold no login. Any other key with two underscores is a host's.
var bundlerSections = []string{"BUNDLE_MIRROR__", "BUNDLE_BUILD__", "BUNDLE_LOCAL__", "BUNDLE_GEM__"}

// WithoutLogin returns the value of a variable that names a package mirror, without the login in its URLs.
// For any other variable, or if a secret remains, ok is false.
func WithoutLogin(name, value string) (shown string, ok bool) {
	shown = Redact(value)
	return shown, matchesAny(mirrorNames, strings.ToUpper(name)) && shown != "" && !InVariable(name, shown)
}

// mirrorNames are patterns for those variables. Without one, a tool would silently use the public registry.
var mirrorNames = []string{"*INDEX_URL", "*_INDEX", "*REGISTRY", "*REGISTRY_SERVER", "GOPROXY"}

// RedactSettings is Redact for any tool but git. It also judges each key as if it were a variable's name.
func RedactSettings(text string) string {
	var out strings.Builder
	for line := range strings.Lines(Redact(withoutPrivateKeys(text))) {
		if strings.Contains(line, "/t/") {
			line = condaToken().ReplaceAllString(line, "$1")
		}
		if name := variableName(line); strings.Contains(line, "__") || soundsSecret(name, nameWords(name)) {
			line = redactMatches(line, anySetting(), isSecretSetting)
		}
		out.WriteString(line)
	}
	return out.String()
}

func withoutPrivateKeys(text string) string {
	out := []byte(text)
	overwrite(out, privateKeys(text))
	return string(out)
}

// variableName writes a key such as nexusPass or api-key in the manner of a variable.
func variableName(key string) string {
	var name strings.Builder
	for i, c := range key {
		if unicode.IsUpper(c) && i > 0 && unicode.IsLower(rune(key[i-1])) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToUpper(c))
	}
	return strings.NewReplacer("-", "_", ".", "_").Replace(name.String())
}

func isSecretSetting(key, value string) bool {
	value = strings.Trim(value, `"'`)
	isInSection := func(section string) bool { return strings.HasPrefix(key, section) }
	if strings.HasPrefix(key, "BUNDLE_") && strings.Contains(key, "__") {
		return !slices.ContainsFunc(bundlerSections, isInSection)
	}
	// A list or a table is no secret by its name. Nor is XML's attribute "key", which holds a name.
	return key != "key" && value != "" && !strings.ContainsAny(value[:1], "[{") && inName(variableName(key), value)
}

// secretKeyEndings end the keys that hold a secret in tools' settings.
var secretKeyEndings = []string{
	"token", "password", "passwd", "passphrase", "smtppass", "storepass", "keypass", "repopass", "secret",
	"_auth", "authident", "apikey", "api_key", "api-key", "accesskey", "secretkey", "privatekey", "extraheader",
}

// Redact returns a tool's settings without their secrets. It keeps a reference
// to a variable, which holds none, and a URL's host.
func Redact(text string) string {
	if strings.Contains(text, "</") {
		text = secretElement().ReplaceAllString(text, "$1$3")
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(redactLine(line))
	}
	return out.String()
}

func redactLine(line string) string {
	if strings.Contains(line, "://") && strings.Contains(line, "@") {
		line = urlUser().ReplaceAllStringFunc(line, func(start string) string {
			// A token may also take the place of the user's name.
			if (inValue(start) || isOneRandomWord(strings.Trim(start, ":/@"))) && !strings.Contains(start, "${") {
				return "://"
			}
			return start
		})
	}
	lower := strings.ToLower(line)
	if slices.ContainsFunc(secretKeyEndings, func(ending string) bool { return strings.Contains(lower, ending) }) {
		line = redactMatches(line, setting(), func(_, _ string) bool { return true })
	}
	if inValue(line) && !strings.Contains(line, "${") {
		return ""
	}
	return line
}

// redactMatches empties a secret value that has quotes or tags around it, since the
// line may hold more. Any other takes its line with it.
func redactMatches(line string, pattern *regexp.Regexp, isSecret func(key, value string) bool) string {
	dropped := false
	line = pattern.ReplaceAllStringFunc(line, func(match string) string {
		parts := pattern.FindStringSubmatch(match)
		key, separator, value := parts[1], parts[2], strings.TrimSpace(parts[3])
		switch {
		case value == "", strings.HasPrefix(strings.Trim(value, `"'`), "$"), !isSecret(key, value):
			return match
		case strings.Contains(separator, ">"):
			return key + separator
		case value[0] == '"' || value[0] == '\'':
			return key + separator + `""`
		default:
			dropped = true
			return match
		}
	})
	if dropped {
		return ""
	}
	return line
}
