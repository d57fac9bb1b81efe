package textfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// PlainJSON replaces trailing commas, and comments that start with //, /* or #, by
// spaces. Every other byte keeps its offset, so errors point into the original.
//
// It takes any text, and leaves syntax errors to the JSON decoder. That rules out
// hujson.Standardize, which also lacks # comments and a bound on its recursion.
func PlainJSON(text []byte) []byte {
	out := bytes.Clone(text)
	var previous byte // This is the first byte of the last token.
	comma := -1       // This is that token's offset, if it is a comma after a value.
	for i := 0; i < len(out); i++ {
		c := out[i]
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '/', '#':
			length := commentLength(out[i:])
			if length == 0 {
				return out
			}
			blank(out[i : i+length])
			continue
		case '"':
			i += stringLength(out[i:]) - 1
		case '}', ']':
			if comma >= 0 {
				out[comma] = ' '
			}
		}
		comma = -1
		if c == ',' && previous != '[' && previous != '{' {
			comma = i
		}
		previous = c
	}
	return out
}

// commentLength returns 0 if text starts with no comment, or with one that is never closed.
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
		return ExplainJSON(text, syntax)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// A capitalised part of the path is the Go name of an embedded struct, not a key.
		keys := slices.DeleteFunc(strings.Split(mismatch.Field, "."), func(key string) bool {
			return key == "" || unicode.IsUpper(rune(key[0]))
		})
		field := cmp.Or(strings.Join(keys, "."), "the file")
		position := At(text, int(mismatch.Offset)-1)
		return fmt.Errorf("%s: %s must be %s, not %s", position, field, describe(mismatch.Type), mismatch.Value)
	}
	return err
}

// ExplainJSON says where a syntax error lies in text, and names its cause.
func ExplainJSON(text []byte, syntax *json.SyntaxError) error {
	offset, why := max(0, int(syntax.Offset)-1), syntax.Error()
	// The decoder takes a character's first byte for all of it.
	if r, size := utf8.DecodeRune(text[offset:]); size > 1 {
		why = strings.Replace(why, strconv.QuoteRune(rune(text[offset])), strconv.QuoteRune(r), 1)
	}
	if strings.HasSuffix(why, "exceeded max depth") {
		why = "nested deeper than the limit of 10,000 levels"
	}
	return fmt.Errorf("%s: %s", At(text, offset), cmp.Or(ExplainLookalike(text, offset), why))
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
