// Package textfile reads the files that people write by hand, however their
// editor saved them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unicode/utf8"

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
func Decode(data []byte) ([]byte, error) {
	if order := utf16Order(data); order != nil {
		if len(data)%2 != 0 {
			return nil, errors.New("the UTF-16 text is cut short")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data = bytes.TrimLeft(data, "\ufeff")
	for rest := data; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, fmt.Errorf("%s: not UTF-8 or UTF-16 text; save the file as UTF-8", At(data, len(data)-len(rest)))
		}
		rest = rest[size:]
	}
	return data, nil
}

// utf16Order goes by the byte order mark, or else by the first character, which
// is ASCII in every format that cordon reads.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	default:
		return nil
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
