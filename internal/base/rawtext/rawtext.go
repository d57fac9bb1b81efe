// Package rawtext carries arbitrary bytes through JSON, which would replace
// whatever is not UTF-8. File names, arguments and variables need not be.
package rawtext

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"
)

// Escape percent-encodes "%" and every byte that is not part of valid UTF-8.
func Escape(s string) string {
	if utf8.ValidString(s) && !strings.Contains(s, "%") {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == '%' || r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, "%%%02X", s[0])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// Unescape reverses Escape.
func Unescape(s string) (string, error) {
	return url.PathUnescape(s)
}

// String is a string whose JSON form keeps every byte.
type String string

// MarshalText implements encoding.TextMarshaler.
func (s String) MarshalText() ([]byte, error) {
	return []byte(Escape(string(s))), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *String) UnmarshalText(text []byte) error {
	raw, err := Unescape(string(text))
	*s = String(raw)
	return err
}

// Convert changes a list between string and String.
func Convert[To, From ~string](list []From) []To {
	out := make([]To, len(list))
	for i, s := range list {
		out[i] = To(s)
	}
	return out
}
