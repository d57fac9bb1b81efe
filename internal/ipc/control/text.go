package control

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

// Text is a string that keeps every byte in JSON, as arguments, variables and paths must.
// A byte that is not UTF-8 is written as the lone surrogate U+DC00 plus its value. That is
// how Python's os.fsdecode represents it, and it leaves all other text as it is.
type Text string

// escapeSize is the length of \uXXXX.
const escapeSize = 6

// MarshalJSON implements json.Marshaler.
func (t Text) MarshalJSON() ([]byte, error) { return t.appendJSON(nil), nil }

func (t Text) appendJSON(out []byte) []byte {
	out = append(out, '"')
	for rest := string(t); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\udc%02x`, rest[0])
		case r < ' ', r == '"', r == '\\':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, rest[:size]...)
		}
		rest = rest[size:]
	}
	return append(out, '"')
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(quoted []byte) error {
	if quoted[0] != '"' {
		return fmt.Errorf("%.40s is not a string", quoted)
	}
	body := quoted[1 : len(quoted)-1]
	var out []byte
	start := 0
	for _, at := range append(findEscapedBytes(body), len(body)) {
		piece, err := unescape(body[start:at])
		if err != nil {
			return err
		}
		out = append(out, piece...)
		if at < len(body) {
			out = append(out, byte(codeUnit(body[at:])))
			start = at + escapeSize
		}
	}
	*t = Text(out)
	return nil
}

// unescape decodes the inside of a JSON string.
func unescape(body []byte) (string, error) {
	if !bytes.ContainsRune(body, '\\') {
		return string(body), nil
	}
	var text string
	err := json.Unmarshal(fmt.Appendf(nil, `"%s"`, body), &text)
	return text, err
}

// findEscapedBytes returns the offset, in valid JSON, of each lone surrogate that stands for a byte.
func findEscapedBytes(data []byte) (offsets []int) {
	for i := 0; i < len(data); i++ {
		if data[i] != '\\' {
			continue
		}
		switch unit := codeUnit(data[i:]); {
		case unit >= 0xdc80 && unit <= 0xdcff:
			offsets = append(offsets, i)
		case utf16.IsSurrogate(unit) && utf16.DecodeRune(unit, codeUnit(data[i+escapeSize:])) != utf8.RuneError:
			i += escapeSize // The next escape is the second half of a pair.
		}
		i++ // The escaped character may be a backslash itself.
	}
	return offsets
}

// codeUnit returns the value of the \uXXXX at the start of data, or zero if there is none.
func codeUnit(data []byte) rune {
	if len(data) < escapeSize || !bytes.HasPrefix(data, []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(data[2:escapeSize]), 16, 16) // Valid JSON has four digits here.
	return rune(unit)
}

// A textList is a list whose strings travel as Text.
type textList []string

func (l *textList) MarshalJSON() ([]byte, error) {
	out := []byte{'['}
	for i, text := range *l {
		if i > 0 {
			out = append(out, ',')
		}
		out = Text(text).appendJSON(out)
	}
	return append(out, ']'), nil
}

func (l *textList) UnmarshalJSON(data []byte) error {
	var texts []Text
	if err := json.Unmarshal(data, &texts); err != nil || texts == nil {
		return err
	}
	*l = rawtext.Convert[string](texts)
	return nil
}
