package claudecode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// An object says where the parts of a JSON object lie in a text.
type object struct {
	// open is just past the opening brace, and close is at the closing one.
	open, close int
	members     []member
}

// A member has the offsets of its key, of its value, and of its end.
type member struct {
	name            string
	key, value, end int
}

// parseObject takes valid JSON whose value starts at offset. what names that value in an error.
func parseObject(text []byte, offset int, what string) (object, error) {
	decoder := json.NewDecoder(bytes.NewReader(text[offset:]))
	position := func() int { return offset + int(decoder.InputOffset()) }
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return object{}, fmt.Errorf("%s must be an object", what)
	}
	o := object{open: position()}
	seen := map[string]bool{}
	for end := o.open; decoder.More(); {
		name, err := decoder.Token()
		var value json.RawMessage
		if err == nil {
			err = decoder.Decode(&value)
		}
		if err != nil {
			return object{}, err
		}
		m := member{name: name.(string), key: end + bytes.IndexByte(text[end:], '"'), end: position()}
		if seen[m.name] {
			return object{}, fmt.Errorf("%s has the key %.80q twice", what, m.name)
		}
		seen[m.name] = true
		m.value, end = m.end-len(value), m.end
		o.members = append(o.members, m)
	}
	o.close = position() + bytes.IndexByte(text[position():], '}')
	return o, nil
}

func (o object) index(name string) int {
	return slices.IndexFunc(o.members, func(m member) bool { return m.name == name })
}

func (o object) find(name string) (m member, found bool) {
	if i := o.index(name); i >= 0 {
		return o.members[i], true
	}
	return m, false
}

// gap returns the blanks before the first member, which must exist.
func (o object) gap(text []byte) string { return string(text[o.open:o.members[0].key]) }

// add returns text with entry as the last member. In an empty object, that stands between before and after.
func (o object) add(text []byte, entry, before, after string) []byte {
	if len(o.members) == 0 {
		return slices.Concat(text[:o.open], []byte(before+entry+after), text[o.close:])
	}
	end := o.members[len(o.members)-1].end
	return slices.Concat(text[:end], []byte(","+o.gap(text)+entry), text[end:])
}

// remove returns text without a member.
func (o object) remove(text []byte, name string) []byte {
	switch i := o.index(name); {
	case i < 0:
		return text
	case len(o.members) == 1:
		return slices.Concat(text[:o.open], text[o.close:])
	case i == 0:
		return slices.Concat(text[:o.members[0].key], text[o.members[1].key:])
	default:
		return slices.Concat(text[:o.members[i-1].end], text[o.members[i].end:])
	}
}
