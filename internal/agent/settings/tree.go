// Package settings reads, merges and writes an agent's settings, and takes the keys out of them.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// maxDepth bounds the nesting of tables and lists.
const maxDepth = 100

// A Table keeps the order of its keys, since that ranks some agents' permission rules.
// A value is a *Table, a []any or a scalar. The zero value is empty.
type Table struct {
	keys   []string
	values map[string]any
}

// Set gives a key its value. A new key comes last.
func (t *Table) Set(key string, value any) {
	if _, found := t.values[key]; !found {
		t.keys = append(t.keys, key)
	}
	if t.values == nil {
		t.values = map[string]any{}
	}
	t.values[key] = value
}

// Delete removes a key, if it is there.
func (t *Table) Delete(key string) {
	t.keys = slices.DeleteFunc(t.keys, func(other string) bool { return other == key })
	delete(t.values, key)
}

// DeleteAt removes the setting that a path of keys leads to, if there is one.
func (t *Table) DeleteAt(path []string) {
	if len(path) == 1 {
		t.Delete(path[0])
	} else {
		asTable(t.values[path[0]]).DeleteAt(path[1:])
	}
}

// IsEmpty reports whether t has no key.
func (t *Table) IsEmpty() bool { return len(t.keys) == 0 }

// IsTree reports whether a file's name says that it is in JSON or TOML.
func IsTree(name string) bool {
	return slices.Contains([]string{".json", ".jsonc", ".toml"}, path.Ext(name))
}

func isTOML(name string) bool { return path.Ext(name) == ".toml" }

// Parse reads TOML if name says so, and else JSON with comments. No error quotes the text.
func Parse(name, text string) (*Table, error) {
	data, err := textfile.Decode([]byte(text))
	if err != nil {
		return nil, err
	}
	if isTOML(name) {
		return parseTOML(data)
	}
	plain := textfile.PlainJSON(data)
	if len(bytes.TrimSpace(plain)) == 0 {
		return &Table{}, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(plain))
	decoder.UseNumber()
	value, err := decodeJSON(decoder, 0)
	table, isTable := value.(*Table)
	if _, end := decoder.Token(); err != nil || !isTable || !errors.Is(end, io.EOF) {
		return nil, fmt.Errorf("%s: not a JSON object", textfile.At(data, int(decoder.InputOffset())))
	}
	return table, nil
}

var errTooDeep = fmt.Errorf("it nests more than %d levels deep", maxDepth)

func decodeJSON(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	opening, isNested := token.(json.Delim)
	if err != nil || !isNested {
		return token, err
	}
	if depth > maxDepth {
		return nil, errTooDeep
	}
	table, list := &Table{}, []any{}
	for decoder.More() {
		var key json.Token
		if opening == '{' {
			if key, err = decoder.Token(); err != nil {
				return nil, err
			}
		}
		value, err := decodeJSON(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		if name, isMember := key.(string); isMember {
			table.Set(name, value)
		} else {
			list = append(list, value)
		}
	}
	_, err = decoder.Token()
	if opening == '{' {
		return table, err
	}
	return list, err
}

func parseTOML(data []byte) (*Table, error) {
	var plain map[string]any
	err := toml.Unmarshal(data, &plain)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		return nil, fmt.Errorf("%s: not TOML", textfile.Position{Line: line, Column: column})
	}
	if err != nil {
		return nil, errors.New("not TOML")
	}
	return ordered(plain).(*Table), nil
}

func ordered(value any) any {
	switch value := value.(type) {
	case map[string]any:
		table := &Table{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			table.Set(key, ordered(value[key]))
		}
		return table
	case []any:
		return mapList(value, ordered)
	default:
		return value
	}
}

// unordered is the inverse of ordered.
func unordered(value any) any {
	switch value := value.(type) {
	case *Table:
		plain := map[string]any{}
		for key, member := range value.values {
			plain[key] = unordered(member)
		}
		return plain
	case []any:
		return mapList(value, unordered)
	default:
		return value
	}
}

func mapList(list []any, change func(any) any) []any {
	changed := make([]any, len(list))
	for i, item := range list {
		changed[i] = change(item)
	}
	return changed
}

// Format is the inverse of Parse, less the comments.
func (t *Table) Format(name string) string {
	if isTOML(name) {
		data, _ := toml.Marshal(unordered(t)) // Every value came from TOML.
		return string(data)
	}
	var out strings.Builder
	writeJSON(&out, t, "\n")
	return out.String() + "\n"
}

func writeJSON(out *strings.Builder, value any, newLine string) {
	each := func(brackets string, count int, write func(i int)) {
		out.WriteString(brackets[:1])
		for i := range count {
			out.WriteString(strings.Repeat(",", min(i, 1)) + newLine + "  ")
			write(i)
		}
		out.WriteString(strings.Repeat(newLine, min(count, 1)) + brackets[1:])
	}
	switch value := value.(type) {
	case *Table:
		each("{}", len(value.keys), func(i int) {
			writeJSON(out, value.keys[i], "")
			out.WriteString(": ")
			writeJSON(out, value.values[value.keys[i]], newLine+"  ")
		})
	case []any:
		each("[]", len(value), func(i int) { writeJSON(out, value[i], newLine+"  ") })
	default:
		var scalar bytes.Buffer
		encoder := json.NewEncoder(&scalar)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // Every value came from JSON.
		out.Write(bytes.TrimSpace(scalar.Bytes()))
	}
}
