package control

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
)

// A field ties a key of a JSON object to the variable that holds its value.
type field struct {
	key string
	// value is a pointer.
	value any
}

// decodeObject fills in fields. Unlike package json, it refuses a key that is unknown, repeated
// or in another case, since each would let a rule pass unread for one that is enforced.
func decodeObject(data []byte, fields []field) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return errors.New("it is not a JSON object")
	}
	seen := make([]bool, len(fields))
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
		switch {
		case i < 0:
			return fmt.Errorf("unknown field %.40q", key)
		case seen[i]:
			return fmt.Errorf("the field %q is repeated", key)
		}
		seen[i] = true
		if err := decoder.Decode(fields[i].value); err != nil {
			return fieldError(fields[i].key, err)
		}
	}
	if token, _ := decoder.Token(); token != json.Delim('}') {
		return errors.New("the object does not end")
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("something follows the object")
	}
	return nil
}

// strictly returns what decodes into a pointer to a struct by decodeObject, at every depth.
// For any other pointer, or one that decodes itself, it returns that pointer.
func strictly(pointer any) any {
	switch pointer.(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler:
		return pointer
	}
	if target := reflect.ValueOf(pointer).Elem(); target.Kind() == reflect.Struct {
		return &strictStruct{target: target}
	}
	return pointer
}

type strictStruct struct{ target reflect.Value }

func (s *strictStruct) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return decodeObject(data, fieldsOf(s.target))
}

func fieldsOf(target reflect.Value) (fields []field) {
	for member, value := range target.Fields() {
		if key, _, _ := strings.Cut(member.Tag.Get("json"), ","); member.Anonymous && key == "" {
			fields = append(fields, fieldsOf(value)...)
		} else {
			fields = append(fields, field{key, strictly(value.Addr().Interface())})
		}
	}
	return fields
}

// fieldError leaves out the names of Go types, which mean nothing to a client.
func fieldError(key string, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s takes no %s there", key, mismatch.Value)
	}
	return fmt.Errorf("%s: %w", key, err)
}

// encodeObject leaves out the fields that hold their zero value. Keys must need no escaping.
func encodeObject(fields []field) ([]byte, error) {
	object := []byte{'{'}
	for _, f := range fields {
		if reflect.ValueOf(f.value).Elem().IsZero() {
			continue
		}
		value, err := marshal(f.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.key, err)
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = fmt.Appendf(object, `"%s":%s`, f.key, value)
	}
	return append(object, '}'), nil
}

// marshal calls a value's own method directly, since package json would scan the result once more.
func marshal(value any) ([]byte, error) {
	if own, ok := value.(json.Marshaler); ok {
		return own.MarshalJSON()
	}
	return json.Marshal(value)
}
