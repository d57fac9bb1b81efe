package codexconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A state is what is known of windows.sandbox. A later one beats an earlier.
type state int

const (
	absent state = iota
	native
	undecidable
)

type setting struct {
	state state
	why   string
}

func strongest(a, b setting) setting {
	if b.state > a.state {
		return b
	}
	return a
}

// A table is a TOML document. Decoding into a struct would ignore the case of keys.
type table = map[string]any

func settingInFile(text []byte, readErr error) setting {
	var document table
	if readErr != nil || toml.Unmarshal(text, &document) != nil {
		return setting{state: undecidable, why: "the file cannot be read or parsed"}
	}
	return settingIn(document, "the file")
}

func settingIn(document table, source string) setting {
	windows, isTable := document["windows"].(table)
	value := windows["sandbox"]
	name, isText := value.(string)
	switch {
	case document["windows"] == nil, isTable && value == nil, isText && name == "":
		return setting{state: absent}
	case slices.Contains([]string{"elevated", "unelevated", "mxc"}, name):
		return setting{state: native, why: fmt.Sprintf("%s sets windows.sandbox to %s", source, name)}
	default:
		why := source + " gives windows.sandbox a value that is not elevated, unelevated or mxc"
		return setting{state: undecidable, why: why}
	}
}

// settingInArgs goes by the last argument that touches the key.
func settingInArgs(args []string) (last setting) {
	for _, override := range overrides(args) {
		key, text, assigns := strings.Cut(override, "=")
		key = strings.TrimSpace(key)
		switch {
		case key == "windows":
			last = settingIn(table{"windows": overrideValue(text)}, "an argument")
		case key == "windows.sandbox" && assigns:
			last = settingIn(table{"windows": table{"sandbox": overrideValue(text)}}, "an argument")
		case key == "windows.sandbox", strings.HasPrefix(key, "windows.sandbox."):
			last = setting{state: undecidable, why: "an argument names windows.sandbox, and gives it no plain value"}
		}
	}
	return last
}

// overrides returns the operand of each -c and --config.
func overrides(args []string) (found []string) {
	for ; len(args) > 0 && args[0] != "--"; args = args[1:] {
		switch word := args[0]; {
		case (word == "-c" || word == "--config") && len(args) > 1:
			args = args[1:]
			found = append(found, args[0])
		case strings.HasPrefix(word, "--config="):
			found = append(found, strings.TrimPrefix(word, "--config="))
		case strings.HasPrefix(word, "-c"):
			found = append(found, strings.TrimPrefix(word[2:], "="))
		}
	}
	return found
}

// overrideValue reads it as Codex does: as TOML, or else as a string without its quotes.
func overrideValue(text string) any {
	var document table
	text = strings.TrimSpace(text)
	if toml.Unmarshal([]byte("value = "+text), &document) == nil {
		return document["value"]
	}
	return strings.Trim(text, `"'`)
}
