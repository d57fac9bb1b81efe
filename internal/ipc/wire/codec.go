// Package wire carries messages and descriptors over a Unix socket. A frame is a
// version and the body's length, 32 bits each, and then the body. Descriptors
// ride on the header.
package wire

import (
	"encoding/json"
	"errors"
	"reflect"
)

// ErrUnknownKind is a message that this release has no field for.
var ErrUnknownKind = errors.New("a message of no known kind")

// Encode takes a struct of pointers. It returns the index of the one that is set,
// in one byte, and that field as JSON. Given the whole, encoding/json would study
// every type at each start.
func Encode[Message any](m *Message) ([]byte, error) {
	fields := reflect.ValueOf(m).Elem()
	for i := range fields.NumField() {
		if field := fields.Field(i); field.Kind() == reflect.Pointer && !field.IsNil() {
			text, err := json.Marshal(field.Interface())
			return append([]byte{byte(i)}, text...), err
		}
	}
	return nil, errors.New("an empty message")
}

// Decode reverses Encode.
func Decode[Message any](body []byte, m *Message) error {
	fields := reflect.ValueOf(m).Elem()
	if len(body) == 0 || int(body[0]) >= fields.NumField() || fields.Field(int(body[0])).Kind() != reflect.Pointer {
		return ErrUnknownKind
	}
	return json.Unmarshal(body[1:], fields.Field(int(body[0])).Addr().Interface())
}
