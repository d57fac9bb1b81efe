package textfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// PlainJSON blanks out the comments and trailing commas that people leave in
// JSON. Every other byte keeps its place, so errors point into the original.
func PlainJSON(text []byte) []byte {
	out := bytes.Clone(text)
	comma := -1 // a comma that follows a value, with only blanks after it
	var previous byte
	for i := 0; i < len(out); i++ {
		if n := commentLength(out[i:]); n > 0 {
			blank(out[i : i+n])
			i += n - 1
			continue
		}
		c := out[i]
		if c == '/' {
			break // no comment, or one that is never closed: the decoder's error
		}
		if c == ' ' || c == '\t' || c == '\r' || c == '\n' {
			continue
		}
		if (c == '}' || c == ']') && comma >= 0 {
			out[comma] = ' '
		}
		comma = -1
		if c == ',' && previous != '[' && previous != '{' {
			comma = i
		}
		if c == '"' {
			i += stringLength(out[i:]) - 1
		}
		previous = c
	}
	return out
}

func commentLength(text []byte) int {
	switch {
	case bytes.HasPrefix(text, []byte("//")), text[0] == '#':
		if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	case bytes.HasPrefix(text, []byte("/*")):
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + 4
		}
	}
	return 0
}

func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}

// UnmarshalJSON is json.Unmarshal for hand-written text: it takes what
// PlainJSON takes, and its errors say where the fault is.
func UnmarshalJSON[T any](text []byte, into *T) error {
	plain := PlainJSON(text)
	if len(bytes.TrimSpace(plain)) == 0 {
		return errors.New("the file is empty")
	}
	err := json.Unmarshal(plain, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s: %w", At(text, int(syntax.Offset)-1), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// Capitalised parts are Go's names for embedded structs, and no keys.
		keys := slices.DeleteFunc(strings.Split(mismatch.Field, "."), func(key string) bool { return key == "" || unicode.IsUpper(rune(key[0])) })
		field := cmp.Or(strings.Join(keys, "."), "the file")
		return fmt.Errorf("%s: %s must be %s, not %s", At(text, int(mismatch.Offset)-1), field, describe(mismatch.Type), mismatch.Value)
	}
	return err
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	default:
		return "a number that fits " + t.Kind().String()
	}
}
