package rawtext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable makes s safe as one line on a terminal: control characters and
// stray bytes become Go escapes, and all else stays as it is.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case strconv.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}
