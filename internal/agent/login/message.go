package login

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
)

// maxMessage bounds the body of a request to an endpoint, and of its answer.
const maxMessage = 1 << 20

// A message is the body of a request to an endpoint, or of its answer: a JSON object, or else a form.
type message struct {
	object map[string]json.RawMessage
	form   url.Values
}

func readBody(body io.Reader) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(body, maxMessage+1))
	if len(data) > maxMessage {
		return nil, fmt.Errorf("a message about a login is larger than %d MiB", maxMessage>>20)
	}
	return data, err
}

// parseMessage reports whether data is in either form.
func parseMessage(data []byte) (m message, ok bool) {
	text := string(bytes.TrimSpace(data))
	if strings.HasPrefix(text, "{") {
		return m, json.Unmarshal(data, &m.object) == nil
	}
	var err error
	m.form, err = url.ParseQuery(text)
	return m, err == nil && !strings.ContainsAny(text, "\"<\n\x00") && (text == "" || strings.Contains(text, "="))
}

// get returns "" for a field that is missing, or is no string.
func (m message) get(field string) (value string) {
	if m.object == nil {
		return m.form.Get(field)
	}
	_ = json.Unmarshal(m.object[field], &value)
	return value
}

func (m message) set(field, value string) {
	if m.object == nil {
		m.form.Set(field, value)
		return
	}
	m.object[field], _ = json.Marshal(value) // A string always has a form.
}

func (m message) bytes() []byte {
	if m.object == nil {
		return []byte(m.form.Encode())
	}
	data, _ := json.Marshal(m.object) // It was parsed from JSON.
	return data
}
