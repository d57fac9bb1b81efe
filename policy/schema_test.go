package policy

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// schema is the part of JSON Schema that has a counterpart in the Go types.
type schema struct {
	Ref                  string `json:"$ref"`
	Description          string
	Type                 json.RawMessage
	Enum                 json.RawMessage
	Pattern              string
	AllOf                []schema
	Properties           map[string]schema
	AdditionalProperties json.RawMessage
	Definitions          map[string]schema
}

func readSchema(t *testing.T) (root schema) {
	t.Helper()
	if err := json.Unmarshal([]byte(read(t, "policy.schema.json")), &root); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestSchemaAgreesWithTypes(t *testing.T) {
	root := readSchema(t)
	var versions []json.Number
	equal(t, json.Unmarshal(root.Properties[keyVersion].Enum, &versions), nil)
	equal(t, slices.Compact(versions), []json.Number{json.Number(strconv.Itoa(FormatVersion))})
	for _, key := range []string{keySchema, keyVersion, keyWorkspace} {
		delete(root.Properties, key)
	}
	compareTable(t, root, reflect.TypeFor[Policy]())

	section := root.Definitions["section"].Properties
	equal(t, len(section), len(root.Properties))
	for key := range root.Properties {
		equal(t, section[key].Ref, "#/properties/"+key)
	}
}

func compareTable(t *testing.T, s schema, table reflect.Type) {
	equal(t, string(s.AdditionalProperties), "false")
	var keys []string
	for field := range table.Fields() {
		keys = append(keys, keyOf(field))
		t.Run(keyOf(field), func(t *testing.T) { compareField(t, s.Properties[keyOf(field)], field) })
	}
	slices.Sort(keys)
	equal(t, slices.Sorted(maps.Keys(s.Properties)), keys)
}

func compareField(t *testing.T, s schema, field reflect.StructField) {
	if s.Description == "" {
		t.Error("no description")
	}
	form := strings.Trim(string(s.Type), `"`)
	if len(s.AllOf) == 1 {
		form = strings.TrimPrefix(s.AllOf[0].Ref, "#/definitions/")
	}
	want, known := map[string]string{
		"*bool": "boolean", "string": "path", "[]string": "paths", "map[string]string": "object",
		"[]policy.Host": "hosts", "[]policy.Publication": "publications", "[]policy.Port": "ports",
		"[]policy.Prefix": "prefixes", "[]policy.Request": "rules", "[]policy.Push": "rules",
		"[]policy.Secret": "rules",
		"policy.Duration": "time", "policy.Size": "size", "policy.Count": "count", "policy.CPUs": "cpus",
	}[field.Type.String()]
	switch {
	case field.Name == "Pass":
		want = "names"
	case field.Type.Kind() == reflect.Struct:
		want = "object"
		compareTable(t, s, field.Type)
	case !known:
		want = "string"
		var choices []string
		equal(t, json.Unmarshal(s.Enum, &choices), nil)
		// A choice's error lists all that it accepts.
		err := reflect.New(field.Type).Interface().(encoding.TextUnmarshaler).UnmarshalText(nil)
		equal(t, err.Error(), `"" is not one of `+strings.Join(choices, ", "))
	}
	equal(t, form, want)
}

func TestSchemaPatternsAgreeWithParsers(t *testing.T) {
	definitions := readSchema(t).Definitions
	for name, parse := range map[string]func(string) error{
		"time":        func(s string) error { return new(Duration).UnmarshalText([]byte(s)) },
		"size":        func(s string) error { return new(Size).UnmarshalText([]byte(s)) },
		"count":       new(Count).Parse,
		"cpus":        new(CPUs).Parse,
		"port":        new(Port).Parse,
		"publication": func(s string) error { return new(Publication).UnmarshalText([]byte(s)) },
		"path":        checkPath,
		"name":        checkName,
	} {
		pattern := regexp.MustCompile(definitions[name].Pattern)
		for _, text := range []string{"", "30", "0.5", "-1", "10m", "1h30m", "1d", "2 GB", "1.5gib", "1iB", "A_1",
			"A=1", "a\tb", "**/*"} {
			if err := parse(text); pattern.MatchString(text) != (err == nil) {
				t.Errorf("the schema's %s and the parser disagree on %q; the parser says %v", name, text, err)
			}
		}
	}
}
