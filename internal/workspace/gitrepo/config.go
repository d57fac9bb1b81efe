package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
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
	return gitconfig.ReplaceValues(text, func(s gitconfig.Setting) string {
		if withoutSubsection(s).includes() {
			return replace(s.Value)
		}
		return s.Value
	})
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
			escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(filepath.ToSlash(meaning))
			text = strings.ReplaceAll(text, keyword+start, keyword+escaped+"/")
		}
	}
	return text
}

// parseConfig tolerates bad syntax, since a rule may rest on the lines that it can read.
func parseConfig(text string) (settings []Setting) {
	parsed, _ := gitconfig.Parse(text)
	for _, setting := range parsed {
		settings = append(settings, withoutSubsection(setting))
	}
	return settings
}

func withoutSubsection(s gitconfig.Setting) Setting {
	section, _, name := s.Key.Split()
	return Setting{Key: section + "." + name, Value: s.Value}
}
