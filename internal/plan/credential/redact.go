package credential

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The patterns are compiled only if a file has a line that needs them.
var (
	urlUser       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^\s"'@]+@`) })
	secretElement = sync.OnceValue(func() *regexp.Regexp {
		const name = `(?:password|passphrase|privateKey|token)`
		return regexp.MustCompile(`(?is)(<` + name + `>)(\s*|\s*[^$\s].*?)(</` + name + `>)`)
	})
	// setting matches a secret's key, what follows it, and its value, in INI, TOML, YAML and XML.
	setting = sync.OnceValue(func() *regexp.Regexp {
		const separator = `(["']?\s*[=:>]\s*|["']?\s+["'])`
		const value = `("[^"]*"|'[^']*'|[^<\r\n]*)`
		return regexp.MustCompile(`(?i)(` + strings.Join(secretKeyEndings, "|") + `)` + separator + value)
	})
)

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
		line = redactSettings(line)
	}
	if inValue(line) && !strings.Contains(line, "${") {
		return ""
	}
	return line
}

// redactSettings empties a value that has quotes or tags around it, since the
// line may hold more. Any other takes its line with it.
func redactSettings(line string) string {
	dropped := false
	line = setting().ReplaceAllStringFunc(line, func(match string) string {
		parts := setting().FindStringSubmatch(match)
		key, separator, value := parts[1], parts[2], strings.TrimSpace(parts[3])
		switch {
		case value == "", strings.HasPrefix(strings.Trim(value, `"'`), "$"):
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
