package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// AddHost returns the text of a user's own file, in which a workspace's section also allows host.
// All else stays as it is written, comments included.
func AddHost(text []byte, workspace string, host Host) ([]byte, error) {
	plain := strings.ReplaceAll(string(text), "\r\n", "\n")
	want, err := parse([]byte(plain), userFile)
	if err != nil {
		return nil, err
	}
	section := want.Workspaces[workspace]
	if slices.Contains(section.Net.AllowHosts, host) {
		return text, nil
	}
	section.Net.AllowHosts = append([]Host{host}, section.Net.AllowHosts...)
	sections := map[string]Policy{}
	maps.Copy(sections, want.Workspaces)
	sections[workspace] = section
	want.Workspaces = sections

	// What may follow a line depends on how its tables were written, so the parser has the last word.
	keys := []string{keyWorkspace, workspace, "net", "allow_hosts"}
	for _, edited := range insertions(plain, keys, quote(string(host))) {
		if got, err := parse([]byte(edited), userFile); err != nil || !reflect.DeepEqual(got, want) {
			continue
		}
		if bytes.Contains(text, []byte("\r\n")) {
			edited = strings.ReplaceAll(edited, "\n", "\r\n")
		}
		return []byte(edited), nil
	}
	return nil, errors.New("cordon finds no place for it in the file as that is laid out")
}

// insertions returns the likely ways to add item to the list that keys lead to, in a text that parses.
func insertions(text string, keys []string, item string) []string {
	plain := textfile.PlainJSON([]byte(text))
	isJSON := bytes.HasPrefix(bytes.TrimSpace(plain), []byte("{"))
	n, _ := parseTOML([]byte(text))
	assign := " = "
	if isJSON {
		n, _ = parseJSON(plain)
		assign = ": "
	}
	if n == nil {
		n = &node{}
	}
	missing := keys
	for ; len(missing) > 0 && n.byKey[missing[0]] != nil; missing = missing[1:] {
		n = n.byKey[missing[0]]
	}
	insertAfter := func(mark, more string) string {
		at := n.offset + strings.Index(text[n.offset:], mark) + 1
		return text[:at] + more + text[at:]
	}
	comma := ""
	if len(n.items)+len(n.members) > 0 {
		comma = ", "
	}
	switch {
	case n.kind == kindList:
		return []string{insertAfter("[", item+comma)}
	case n.kind == kindString:
		rest := text[n.offset+1:]
		end := len(text) - len(rest) + strings.IndexByte(rest, text[n.offset]) + 1
		return []string{text[:n.offset] + "[" + item + ", " + text[n.offset:end] + "]" + text[end:]}
	case strings.HasPrefix(text[n.offset:], "{"):
		value := "[" + item + "]"
		for _, key := range slices.Backward(missing[1:]) {
			value = "{" + quote(key) + assign + value + "}"
		}
		return []string{insertAfter("{", quote(missing[0])+assign+value+comma)}
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	line := keys[3] + " = [" + item + "]\n"
	table := "[" + keys[0] + "." + quote(keys[1]) + "." + keys[2] + "]\n"
	if text != "" {
		table = "\n" + table
	}
	return []string{text + table + line, insertAfter("\n", line), insertAfter("\n", keys[2]+"."+line)}
}

// quote returns a string as JSON and TOML both write it.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}
