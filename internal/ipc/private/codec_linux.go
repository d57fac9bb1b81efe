package private

import (
	"encoding/json"
	"errors"
	"reflect"
)

// errUnknownKind means that Message has no field with the index that was received.
var errUnknownKind = errors.New("a message of no known kind")

// encode returns the index of the field of m that is set, in one byte, and then that field as JSON.
// Given the whole Message, encoding/json would prepare for every type in it at each start.
func encode(m *Message) ([]byte, error) {
	fields := reflect.ValueOf(m).Elem()
	for i := range fields.NumField() {
		if field := fields.Field(i); field.Kind() == reflect.Pointer && !field.IsNil() {
			text, err := json.Marshal(field.Interface())
			return append([]byte{byte(i)}, text...), err
		}
	}
	return nil, errors.New("an empty message")
}

// decode reverses encode.
func decode(body []byte, m *Message) error {
	fields := reflect.ValueOf(m).Elem()
	if len(body) == 0 || int(body[0]) >= fields.NumField() || fields.Field(int(body[0])).Kind() != reflect.Pointer {
		return errUnknownKind
	}
	return json.Unmarshal(body[1:], fields.Field(int(body[0])).Addr().Interface())
}
