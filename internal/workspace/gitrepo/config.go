package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
)

// maxConfigFiles bounds the includes of one config, which may form a cycle.
const maxConfigFiles = 64

// A Config is a git config file with all that it includes, under any condition.
type Config struct {
	Settings []Setting
	// Files lists the file and its includes, those that are missing too.
	Files []string
}

// A Setting is one line of a config. Its Key is "section.name" in lower case, without its subsection.
type Setting struct{ Key, Value string }

func (s Setting) includes() bool { return s.Key == "include.path" || s.Key == "includeif.path" }

// ReadConfig reads the file at path. home is where "~" leads.
func ReadConfig(path, home string) Config {
	c := Config{Files: []string{path}}
	for i := 0; i < len(c.Files) && i < maxConfigFiles; i++ {
		text, _ := untrusted.Read(c.Files[i])
		for _, setting := range parseConfig(text) {
			c.Settings = append(c.Settings, setting)
			if !setting.includes() {
				continue
			}
			file := ExpandPath(setting.Value, filepath.Dir(c.Files[i]), home)
			if file != "" && !slices.Contains(c.Files, file) {
				c.Files = append(c.Files, file)
			}
		}
	}
	return c
}

// ExpandPath makes a setting's path absolute, or returns "" if it cannot.
func ExpandPath(value, base, home string) string {
	switch {
	case value == "", paths.StartsAtHome(value) && home == "":
		return ""
	case paths.StartsAtHome(value):
		return home + value[1:]
	default:
		return paths.Anchor(value, base)
	}
}

// Values returns every value that key is given.
func (c Config) Values(key string) (values []string) {
	for _, setting := range c.Settings {
		if setting.Key == key {
			values = append(values, setting.Value)
		}
	}
	return values
}

// ReplaceIncludes returns a config in which each included path is what replace
// makes of it.
func ReplaceIncludes(text string, replace func(path string) string) string {
	var out strings.Builder
	text = normalize(text)
	scanConfig(text, func(setting Setting, value, rest string) {
		if setting.includes() && value != "" {
			out.WriteString(strings.TrimSuffix(text, value) + " " + quote(replace(setting.Value)) + "\n")
			text = rest
		}
	})
	return out.String() + text
}

// HasOnlySections reports whether text is a config whose settings all lie in these sections, which are in lower case.
func HasOnlySections(text string, sections []string) bool {
	return !slices.ContainsFunc(parseConfig(text), func(s Setting) bool {
		section, _, _ := strings.Cut(s.Key, ".")
		return !slices.Contains(sections, section)
	})
}

// AnchorConditions returns a config whose conditions on git's directory depend neither on HOME nor on
// where the file lies. home and dir are what "~" and "." mean now.
func AnchorConditions(text, home, dir string) string {
	for _, keyword := range []string{`"gitdir:`, `"gitdir/i:`} {
		for start, meaning := range map[string]string{"~/": home, "./": dir} {
			quoted := quote(filepath.ToSlash(meaning))
			text = strings.ReplaceAll(text, keyword+start, keyword+quoted[1:len(quoted)-1]+"/")
		}
	}
	return text
}

func quote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

func normalize(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
}

func parseConfig(text string) (settings []Setting) {
	scanConfig(normalize(text), func(setting Setting, _, _ string) { settings = append(settings, setting) })
	return settings
}

// scanConfig calls visit for each setting in the syntax of git-config(1), and skips anything else.
// value is the tail of text from the setting's value on, or "" if it has none, and rest is the tail
// after its line.
func scanConfig(text string, visit func(setting Setting, value, rest string)) {
	section := ""
	for {
		text = strings.TrimLeft(text, " \t\r\n")
		if text == "" {
			return
		}
		if text[0] == '[' {
			section, text = parseSection(text[1:])
			continue
		}
		end := strings.IndexAny(text, "=\n#;")
		setting := Setting{Key: section + "." + strings.ToLower(strings.TrimSpace(text[:end]))}
		value := ""
		if text[end] == '=' {
			value = text[end+1:]
			setting.Value, text = parseValue(value)
		} else {
			_, text, _ = strings.Cut(text, "\n")
		}
		if end > 0 {
			visit(setting, value, text)
		}
	}
}

func parseSection(text string) (name, rest string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == ']' && !quoted, c == '\n':
			return strings.ToLower(text[:strings.IndexAny(text, " \t.]\"\n")]), text[i+1:]
		}
	}
	return "", ""
}

func parseValue(text string) (value, rest string) {
	var out []byte
	quoted := false
	kept := 0 // This is the length of out without trailing blanks.
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n', !quoted && (c == '#' || c == ';'):
			_, rest, _ = strings.Cut(text[i:], "\n")
			return string(out[:kept]), rest
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			i++
			out = append(out, unescape(text[i])...)
			kept = len(out)
		case quoted || c != ' ' && c != '\t':
			out = append(out, c)
			kept = len(out)
		case len(out) > 0:
			out = append(out, c)
		}
	}
	return string(out[:kept]), ""
}

func unescape(c byte) string {
	switch c {
	case '\n':
		return ""
	case 'n':
		return "\n"
	case 't':
		return "\t"
	case 'b':
		return "\b"
	default:
		return string([]byte{c})
	}
}
