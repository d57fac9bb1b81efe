package policy

import (
	"encoding"
	"reflect"
	"strconv"
	"strings"
)

// decodeMember stores m in the field of a struct that has its key as JSON tag.
// table is the struct's own key, or empty for the Policy.
func (s scope) decodeMember(m member, into reflect.Value, table string) error {
	for i := range into.NumField() {
		if keyOf(into.Type().Field(i)) == m.key {
			return s.decodeValue(m.value, into.Field(i), joinKey(table, m.key))
		}
	}
	return s.unknownKey(m, table)
}

func (s scope) decodeTable(n *node, into reflect.Value, key string) error {
	if n.kind != kindTable {
		return mismatch(n, key, "a table with keys such as "+joinKey(key, keyOf(into.Type().Field(0))))
	}
	for _, m := range n.members {
		if err := s.decodeMember(m, into, key); err != nil {
			return err
		}
	}
	return nil
}

func (s scope) decodeValue(n *node, into reflect.Value, key string) (err error) {
	switch target := into.Addr().Interface().(type) {
	case **bool:
		if n.kind != kindBool {
			return mismatch(n, key, "true or false")
		}
		*target = new(n.text == "true")
	case *string:
		check := checkPath
		if strings.HasPrefix(key, keyProgram+".") {
			check = checkVariable
		}
		*target, err = decodeString(n, key, check)
	case *[]string:
		*target, err = decodeList(n, key)
	case *[]Prefix:
		*target, err = decodePrefixes(n, key)
	case *[]Host, *[]Publication, *[]Port, *[]Request, *[]Push, *[]Secret:
		err = s.decodeEach(n, into, key)
	case *Publication:
		if n.kind != kindNumber && n.kind != kindString {
			return mismatch(n, key, `a port, or a string such as "8080:3000"`)
		}
		err = badValue(n, key, target.UnmarshalText([]byte(decimal(n))))
	case *map[string]string:
		*target, err = decodeVariables(n, key)
	case *map[string]SettingsFile, *map[string]Login:
		err = s.decodeNamedTables(n, into, key)
	case *Duration:
		err = decodeText(n, key, target, `a time with its unit, such as "30s" or "10m"`)
	case *Size:
		err = decodeText(n, key, target, `a size with its unit, such as "512MiB" or "2GiB"`)
	case encoding.TextUnmarshaler:
		err = decodeText(n, key, target, "a string")
	case interface{ Parse(text string) error }:
		if n.kind != kindNumber && n.kind != kindString {
			return mismatch(n, key, "a number")
		}
		err = badValue(n, key, target.Parse(decimal(n)))
	default:
		err = s.decodeTable(n, into, key)
	}
	return err
}

func decodeText(n *node, key string, into encoding.TextUnmarshaler, form string) error {
	if n.kind != kindString {
		return mismatch(n, key, form)
	}
	return badValue(n, key, into.UnmarshalText([]byte(n.text)))
}

func decodeString(n *node, key string, check func(string) error) (string, error) {
	if n.kind != kindString {
		return "", mismatch(n, key, "a string")
	}
	return n.text, badValue(n, key, check(n.text))
}

// itemsOf lets one string stand for a list of one.
func itemsOf(n *node, key, want string) ([]*node, error) {
	switch {
	case n.kind == kindString && looksLikeList(n.text):
		return nil, faultAt(n.offset, `%s is one string that may mean several; write a list, as in ["a", "b"]`, key)
	case n.kind == kindString:
		return []*node{n}, nil
	case n.kind != kindList:
		return nil, mismatch(n, key, want)
	default:
		return n.items, nil
	}
}

func (s scope) decodeEach(n *node, list reflect.Value, key string) error {
	// One number, too, stands for a list of one.
	if n.kind == kindNumber {
		n = &node{kind: kindList, items: []*node{n}}
	}
	items, err := itemsOf(n, key, "a list")
	if err != nil {
		return err
	}
	for _, item := range items {
		value := reflect.New(list.Type().Elem()).Elem()
		if err := s.decodeValue(item, value, key); err != nil {
			return err
		}
		list.Set(reflect.Append(list, value))
	}
	return nil
}

func decodeList(n *node, key string) ([]string, error) {
	items, err := itemsOf(n, key, "a list of strings")
	if err != nil {
		return nil, err
	}
	check := checkPath
	if key == "env.pass" {
		check = checkName
	}
	var list []string
	for _, item := range items {
		if item.kind != kindString {
			return nil, mismatch(item, "each entry of "+key, "a string")
		}
		text, err := decodeString(item, key, check)
		if err != nil {
			return nil, err
		}
		list = append(list, text)
	}
	return list, nil
}

// decodeVariables never puts a value in an error, since it may be a secret.
func decodeVariables(n *node, key string) (map[string]string, error) {
	if n.kind != kindTable {
		return nil, mismatch(n, key, "a table of names and values")
	}
	if len(n.members) == 0 {
		return nil, nil
	}
	variables := make(map[string]string, len(n.members))
	for _, m := range n.members {
		if err := checkName(m.key); err != nil {
			return nil, faultAt(m.offset, "%s: %v", key, err)
		}
		name := joinKey(key, showKey(m.key))
		if k := m.value.kind; k == kindTable || k == kindList || k == kindNull {
			return nil, mismatch(m.value, name, "a string, a number or a boolean")
		}
		if err := checkVariable(m.value.text); err != nil {
			return nil, badValue(m.value, name, err)
		}
		// The value is kept as written: a version such as 1.10 must not become 1.1.
		variables[m.key] = m.value.text
	}
	return variables, nil
}

// decimal gives a number such as 1_000, 0x10 or 1e3 in plain digits, and any
// other value as written.
func decimal(n *node) string {
	if n.kind != kindNumber {
		return n.text
	}
	if whole, err := strconv.ParseInt(n.text, 0, 64); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	if number, err := strconv.ParseFloat(strings.ReplaceAll(n.text, "_", ""), 64); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return n.text
}

func mismatch(n *node, key, want string) error {
	return faultAt(n.offset, "%s must be %s, not %s", key, want, n.kind)
}

// badValue places err, which may be nil, at n.
func badValue(n *node, key string, err error) error {
	if err == nil {
		return nil
	}
	return faultAt(n.offset, "%s: %v", key, err)
}
