// Package sdk_test generates the options of the Python and TypeScript packages from the policy's schema.
package sdk_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

const generatedNote = "Generated from policy/policy.schema.json by `make docs`. Do not edit."

// skipped are the schema's top-level keys that do not shape a sandbox.
var skipped = []string{"$schema", "version", "workspace", "approval"}

// An option has its key's name, as a flag does. These keys would be unclear without their table.
var (
	prefixedTables = []string{"allow", "undo"}
	renamed        = map[string]string{"net.mode": "net", "env.set": "env", "env.pass": "pass_env"}
)

// A form is how each language types one of the schema's types or definitions.
type form struct{ python, typescript string }

var forms = map[string]form{
	"boolean":      {"bool", "boolean"},
	"object":       {"Mapping[str, str]", "Readonly<Record<string, string>>"},
	"string":       {"str", "string"},
	"path":         {"Path", "string"},
	"paths":        {"Sequence[Path]", "readonly string[]"},
	"names":        {"Sequence[str]", "readonly string[]"},
	"hosts":        {"Sequence[str]", "readonly string[]"},
	"rules":        {"Sequence[str]", "readonly string[]"},
	"ports":        {"Sequence[int]", "readonly number[]"},
	"publications": {"Sequence[int | str]", "readonly (number | string)[]"},
	"time":         {"float | str", "number | string"},
	"size":         {"str", "string"},
	"count":        {"int", "number"},
	"cpus":         {"float", "number"},
}

type schema struct {
	Ref         string `json:"$ref"`
	Description string
	Type        any
	Enum        []any
	AllOf       []schema
	Properties  map[string]schema
}

// An option is a key of the policy. Its table is empty at the top level.
type option struct {
	name, table, key, formName, description string
	form
}

func newOption(t *testing.T, table, key string, s schema) option {
	o := option{name: cmp.Or(renamed[table+"."+key], key), table: table, key: key, description: s.Description}
	if slices.Contains(prefixedTables, table) {
		o.name = table + "_" + key
	}
	o.formName = fmt.Sprint(s.Type)
	if len(s.AllOf) == 1 {
		o.formName = strings.TrimPrefix(s.AllOf[0].Ref, "#/definitions/")
	}
	o.form = forms[o.formName]
	if s.Enum != nil {
		var choices []string
		for _, choice := range s.Enum {
			choices = append(choices, strconv.Quote(fmt.Sprint(choice)))
		}
		o.form = form{"Literal[" + strings.Join(choices, ", ") + "]", strings.Join(choices, " | ")}
	}
	if o.python == "" {
		t.Fatalf("%s.%s is of the form %s; add that to the table of forms", table, key, o.formName)
	}
	return o
}

func readOptions(t *testing.T) []option {
	data, err := os.ReadFile("../policy/policy.schema.json")
	testhost.Must(t, err)
	var root schema
	testhost.Must(t, json.Unmarshal(data, &root))
	byName := map[string]option{}
	add := func(o option) {
		if other, taken := byName[o.name]; taken {
			t.Fatalf("%s.%s and %s.%s make the same option; rename one", o.table, o.key, other.table, other.key)
		}
		byName[o.name] = o
	}
	for name, top := range root.Properties {
		if slices.Contains(skipped, name) {
			continue
		}
		if top.Properties == nil {
			add(newOption(t, "", name, top))
		}
		for key, s := range top.Properties {
			add(newOption(t, name, key, s))
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b option) int { return strings.Compare(a.name, b.name) })
}

func python(options []option) []byte {
	var fields, keys strings.Builder
	for _, o := range options {
		fmt.Fprintf(&fields, "    %s: %s\n    \"\"%s\"\"\n", o.name, o.python, strconv.Quote(o.description))
		fmt.Fprintf(&keys, "    %q: (%q, %q, %q),\n", o.name, o.table, o.key, o.formName)
	}
	return fmt.Appendf(nil, `"""%s"""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

Path = str | os.PathLike[str]


class PolicyOptions(TypedDict, total=False):
    """The keys of a policy. A time is a number of seconds, or text such as "1h30m"."""

%s

# Each option's table, key and form in the schema.
KEYS = {
%s}
`, generatedNote, &fields, &keys)
}

func typescript(options []option) []byte {
	var fields, keys strings.Builder
	for _, o := range options {
		words := strings.Split(o.name, "_")
		name := words[0]
		for _, word := range words[1:] {
			name += strings.ToUpper(word[:1]) + word[1:]
		}
		comment := strings.ReplaceAll(o.description, "*/", `*\/`)
		fmt.Fprintf(&fields, "  /** %s */\n  %s?: %s | undefined;\n", comment, name, o.typescript)
		fmt.Fprintf(&keys, "  [%q, [%q, %q, %q]],\n", name, o.table, o.key, o.formName)
	}
	return fmt.Appendf(nil, `// %s

/** The keys of a policy. A time is a number of milliseconds, or text such as "1h30m". */
export interface PolicyOptions {
%s}

/** Each option's table, key and form in the schema. */
export const keys = new Map<string, readonly [string, string, string]>([
%s]);
`, generatedNote, &fields, &keys)
}

func TestEachPackagesListOfOptionsIsCurrent(t *testing.T) {
	options := readOptions(t)
	testhost.Generated(t, "python/cordon/_options.py", python(options))
	testhost.Generated(t, "node/src/options.ts", typescript(options))
}
