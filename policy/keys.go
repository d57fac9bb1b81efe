package policy

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/xrash/smetrics"
)

// maxShown is how many characters of a key are shown, and compared with others.
const maxShown = 80

// A knownKey is a name and its table, which is empty at the top level.
type knownKey struct {
	table, name string
}

func keyOf(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func joinKey(table, name string) string {
	if table == "" {
		return name
	}
	return table + "." + name
}

// showKey makes a key fit for a message. What follows "=" may be a secret.
func showKey(key string) string {
	if name, _, assigns := strings.Cut(key, "="); assigns {
		key = name + "=…"
	}
	key = fmt.Sprintf("%.*s", maxShown, key)
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if key == "" || strings.Trim(key, bare) != "" {
		return strconv.Quote(key)
	}
	return key
}

func keysOf(t reflect.Type, table string) []knownKey {
	var keys []knownKey
	for field := range t.Fields() {
		keys = append(keys, knownKey{table: table, name: keyOf(field)})
		if field.Type.Kind() == reflect.Struct {
			keys = append(keys, keysOf(field.Type, joinKey(table, keyOf(field)))...)
		}
	}
	return keys
}

func (s scope) keys() []knownKey {
	keys := keysOf(reflect.TypeFor[Policy](), "")
	if s != workspaceSection {
		keys = append(keys, knownKey{name: keyVersion}, knownKey{name: keySchema})
	}
	if s == profileFile {
		keys = slices.Concat(keys, []knownKey{{name: keyProgram}}, keysOf(reflect.TypeFor[Program](), keyProgram),
			keysOf(reflect.TypeFor[SettingsFile](), "program.settings.NAME"),
			keysOf(reflect.TypeFor[Login](), "program.logins.NAME"))
	}
	if s == userFile {
		keys = append(keys, knownKey{name: keyWorkspace})
	}
	return keys
}

// keylessFlags have no key, but people look for them in a file.
var keylessFlags = []string{"cwd", "debug", "events", "log", "report"}

func (s scope) unknownKey(m member, table string) error {
	unknown := joinKey(table, showKey(m.key))
	nearest, distance := s.nearestKey(m.key, table)
	hint := joinKey(nearest.table, nearest.name)
	switch {
	case s == workspaceSection && (m.key == keyVersion || m.key == keySchema):
		return faultAt(m.offset, "%s belongs at the top of the file, not in a section", m.key)
	case table != "env" && slices.Contains(keylessFlags, m.key):
		return faultAt(m.offset, "unknown key %s; --%s does not shape the sandbox, and so is only a flag",
			unknown, m.key)
	case table == "env" && distance > 0 && m.key == strings.ToUpper(m.key):
		hint = "env.set." + showKey(m.key)
	case hint == m.key && nearest.table != "":
		hint = nearest.name + " inside the table " + nearest.table
	case nearest.table == "" && table != "":
		hint += ", outside the table " + table
	}
	return faultAt(m.offset, "unknown key %s; did you mean %s?", unknown, hint)
}

// nearestKey looks in every table, and also tries each key as its flag spells it:
// allow-ptrace, pass-env. Of two that are equally near, it takes the one in the same table.
func (s scope) nearestKey(key, table string) (nearest knownKey, distance int) {
	key = fold(key)
	best := math.MaxInt
	for _, known := range s.keys() {
		for _, spelling := range []string{known.name, known.table + known.name, known.name + known.table} {
			d := smetrics.WagnerFischer(key, fold(spelling), 1, 1, 2)
			score := 2 * d
			if known.table != table {
				score++
			}
			if score < best {
				nearest = known
				distance = d
				best = score
			}
		}
	}
	return nearest, distance
}

// fold drops the differences between snake_case, kebab-case and camelCase.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_. ", r) {
			return -1
		}
		return r
	}, strings.ToLower(key[:min(len(key), maxShown)]))
}
