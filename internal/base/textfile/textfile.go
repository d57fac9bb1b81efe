// Package textfile reads the files that people write by hand, however their
// editor saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cordon-sandbox/cordon/internal/base/fdpath"
)

// Read returns a file's text as UTF-8 without a byte order mark. A file of more
// than limit bytes is refused.
func Read(path string, limit int) ([]byte, error) {
	file, inherited := fdpath.File(path)
	if !inherited {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, limit>>20)
	}
	text, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Decode turns UTF-8 or UTF-16, with or without a byte order mark, into UTF-8.
// It refuses other encodings, and text with a NUL in it.
func Decode(data []byte) (text []byte, err error) {
	if order, isUTF16 := utf16Order(data); isUTF16 {
		if len(data)%2 != 0 {
			return nil, errors.New("the UTF-16 text is cut short")
		}
		if data, err = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err != nil {
			return nil, err
		}
	}
	text, _, err = transform.Bytes(encoding.UTF8Validator, bytes.TrimLeft(data, "\ufeff"))
	text, _, hasNUL := bytes.Cut(text, []byte{0})
	if err != nil || hasNUL {
		return nil, fmt.Errorf("%s: not UTF-8 or UTF-16 text; save the file as UTF-8", At(text, len(text)))
	}
	return text, nil
}

// utf16Order goes by the first character, which is a byte order mark or ASCII.
// The unicode.BOMOverride transformer would know only the former.
func utf16Order(data []byte) (order unicode.Endianness, isUTF16 bool) {
	switch {
	case len(data) < 2:
		return order, false
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	default:
		return order, false
	}
}

// A Position is a place in a text, counted from 1.
type Position struct {
	Line, Column int
}

func (p Position) String() string { return fmt.Sprintf("line %d, column %d", p.Line, p.Column) }

// At returns the position of a byte offset.
func At(text []byte, offset int) Position {
	before := text[:max(0, min(offset, len(text)))]
	lineStart := bytes.LastIndexByte(before, '\n') + 1
	return Position{Line: bytes.Count(before, []byte("\n")) + 1, Column: utf8.RuneCount(before[lineStart:]) + 1}
}
