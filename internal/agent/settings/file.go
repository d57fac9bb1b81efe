package settings

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

// A Leaf is one string in a file of settings.
type Leaf struct {
	credential.Place
	Value string
	// Server is the URL in the nearest table around it that has one, such as an MCP server's. It may be empty.
	Server string
}

// serverKeys give the address of the server that a table is about.
var serverKeys = []string{"url", "httpUrl", "serverUrl", "base_url", "baseURL", "baseUrl"}

// Rewrite passes each string through change.
func (t *Table) Rewrite(change func(Leaf) string) { t.rewrite(Leaf{}, change) }

func (t *Table) rewrite(outer Leaf, change func(Leaf) string) {
	for _, key := range serverKeys {
		if address, ok := t.values[key].(string); ok && len(outer.Path) > 0 {
			outer.Server = address
		}
	}
	for _, key := range t.keys {
		leaf := Leaf{Place: credential.Place{Path: append(slices.Clip(outer.Path), key)}, Server: outer.Server}
		t.values[key] = rewriteValue(t.values[key], leaf, change)
	}
}

func rewriteValue(value any, leaf Leaf, change func(Leaf) string) any {
	switch value := value.(type) {
	case *Table:
		value.rewrite(leaf, change)
	case []any:
		// A program that relays to a server has its address among its arguments.
		if i := slices.IndexFunc(value, isWebAddress); i >= 0 && leaf.IsCommand() {
			leaf.Server = value[i].(string)
		}
		for i, item := range value {
			value[i] = rewriteValue(item, leaf, change)
			leaf.Previous, _ = item.(string)
		}
	case string:
		leaf.Value = value
		return change(leaf)
	case json.Number:
		// A PIN needs no quotes.
		if leaf.Value = value.String(); strings.Contains(leaf.VariableName(), "PASSWORD") {
			return change(leaf)
		}
	}
	return value
}

func isWebAddress(item any) bool {
	text, _ := item.(string)
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// A File is an agent's settings in any format.
type File struct {
	// Tree is nil unless the file is well-formed JSON or TOML. Fault says why one of those is not.
	Tree  *Table
	Fault error

	name, text string
	// formatted is what Tree gave as it was read.
	formatted string
}

// Read takes the name and the content of a file.
func Read(name, content string) *File {
	decoded, err := textfile.Decode([]byte(content))
	if err != nil {
		// In UTF-16, no key would be recognised.
		decoded = []byte(strings.ReplaceAll(content, "\x00", ""))
	}
	f := &File{name: name, text: string(decoded)}
	if IsTree(name) {
		if f.Tree, f.Fault = Parse(name, f.text); f.Fault == nil {
			f.formatted = f.Tree.Format(name)
		}
	}
	return f
}

// Override gives a well-formed file the settings in text. In TOML they follow the user's lines, if they can.
func (f *File) Override(text string) error {
	if text == "" || f.Tree == nil {
		return nil
	}
	override, err := Parse(f.name, text)
	if err != nil {
		return err
	}
	f.Tree.Override(override)
	if joined, err := Parse(f.name, f.text+"\n"+text); err == nil && Equal(joined, f.Tree) {
		f.text, f.formatted = f.text+"\n"+text, f.Tree.Format(f.name)
	}
	return nil
}

// Unset removes variables from the table "env" at the top.
func (f *File) Unset(names []string) {
	if f.Tree == nil {
		return
	}
	for _, name := range names {
		f.Tree.DeleteAt([]string{"env", name})
	}
}

// KeepOnly drops all but the settings at paths. Of a file that is not well-formed, that is everything.
func (f *File) KeepOnly(paths [][]string) {
	f.Tree, f.text = cmp.Or(f.Tree, &Table{}).Only(paths...), ""
}

// Rewrite passes each string through change.
func (f *File) Rewrite(change func(Leaf) string) {
	switch {
	case f.Tree != nil:
		f.Tree.Rewrite(change)
	case f.Fault == nil:
		f.text = rewriteLines(f.text, change)
	}
}

// rewriteLines is Rewrite for .env files and flat YAML. It drops each comment that may hold a key.
func rewriteLines(text string, change func(Leaf) string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		name, before, value := credential.SplitLine(line)
		switch isComment := strings.HasPrefix(strings.TrimSpace(line), "#"); {
		case isComment && credential.HideInBrokenSettings(line) != line:
			continue
		case !isComment && value != "":
			leaf := Leaf{Place: credential.Place{Path: []string{name}}, Value: value}
			if strings.Contains(before, "=") {
				leaf.Path = []string{"env", name}
			}
			line = before + change(leaf) + line[len(before)+len(value):]
		case !isComment:
			line = credential.HideInFile("", line)
		}
		out.WriteString(line)
	}
	return out.String()
}

// Text returns the file as it now is. It keeps its layout unless that has changed, or a comment may hold a key.
func (f *File) Text() string {
	switch {
	case f.Tree == nil && f.Fault != nil:
		return credential.HideInBrokenSettings(f.text)
	case f.Tree == nil:
		return f.text
	}
	formatted := f.Tree.Format(f.name)
	isPlain := isTOML(f.name) || string(textfile.PlainJSON([]byte(f.text))) == f.text
	if formatted == f.formatted && isPlain && credential.HideInBrokenSettings(f.text) == f.text {
		return cmp.Or(f.text, formatted)
	}
	return formatted
}

// WithoutKeys returns the content of any file with stand-ins that no proxy swaps.
func WithoutKeys(name, content string) string {
	if !IsTree(name) {
		return credential.HideInFile(name, content)
	}
	f := Read(name, content)
	if f.Tree == nil {
		return credential.HideInFile(name, f.text)
	}
	f.Rewrite(withStandIns)
	return f.Text()
}

func withStandIns(leaf Leaf) string {
	return credential.ReplaceInSetting(leaf.Place, leaf.Value, func(key string) string {
		if credential.IsStandIn(key) {
			return key
		}
		return credential.StandIn(leaf.VariableName(), key)
	})
}
