package protocol

import (
	"encoding/json"
	"errors"
	"reflect"
)

// encode returns the index of the field that is set, in one byte, and that field
// as JSON. Given the whole, encoding/json would study every type at each start.
func (m *Message) encode() ([]byte, error) {
	fields := reflect.ValueOf(m).Elem()
	for i := range fields.NumField() {
		if field := fields.Field(i); field.Kind() == reflect.Pointer && !field.IsNil() {
			text, err := json.Marshal(field.Interface())
			return append([]byte{byte(i)}, text...), err
		}
	}
	return nil, errors.New("an empty message")
}

func (m *Message) decode(body []byte) error {
	fields := reflect.ValueOf(m).Elem()
	if len(body) == 0 || int(body[0]) >= fields.NumField() || fields.Field(int(body[0])).Kind() != reflect.Pointer {
		return errors.New("a message of no known kind")
	}
	return json.Unmarshal(body[1:], fields.Field(int(body[0])).Addr().Interface())
}
