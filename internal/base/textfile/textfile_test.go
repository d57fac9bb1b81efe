package textfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(order binary.AppendByteOrder, text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEveryEncodingReadsAlike(t *testing.T) {
	const text = "a = \"é😀\"\r\n"
	for name, data := range map[string][]byte{
		"UTF-8":              []byte(text),
		"UTF-8 with BOM":     []byte("\ufeff" + text),
		"UTF-16LE with BOM":  inUTF16(binary.LittleEndian, "\ufeff"+text),
		"UTF-16BE with BOM":  inUTF16(binary.BigEndian, "\ufeff"+text),
		"UTF-16LE, unmarked": inUTF16(binary.LittleEndian, text),
		"UTF-16BE, unmarked": inUTF16(binary.BigEndian, text),
	} {
		if got, err := Decode(data); err != nil || string(got) != text {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestOtherDataIsRefusedWithItsPosition(t *testing.T) {
	for data, want := range map[string]string{
		"a\nb\xe9":                           "line 2, column 2",
		"\ufeffé\xe9 b":                      "line 1, column 2",
		"ab\n\x00\xe9":                       "line 2, column 1",
		"\xff\xfea\x00b":                     "cut short",
		"\xff\xfe\x00\x00a\x00\x00\x00":      "line 1, column 1", // This is UTF-32.
		strings.Repeat("é\n", 5000) + "\xff": "line 5001, column 1",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", data, err, want)
		}
	}
}

func TestALargeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large")
	if err := os.WriteFile(path, make([]byte, 1<<20+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path, 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestHandWrittenJSON(t *testing.T) {
	type document struct {
		List []string `json:"list"`
	}
	var got document
	err := UnmarshalJSON([]byte("// note\r\n{\"list\": [\"a//b\", /* c, */ \"\\\",]\", # d\n],}"), &got)
	if err != nil || !slices.Equal(got.List, []string{"a//b", `",]`}) {
		t.Errorf("got %q, %v", got.List, err)
	}
	for text, want := range map[string]string{
		" // only\n":          "the file is empty",
		"{\n  \"list\": [,]}": "line 2, column 12",
		"{\n\"list\": 3}":     "line 2, column 9: list must be a list, not number",
		"{} {}":               "line 1, column 4",
		"{/* open":            "line 1, column 2",
	} {
		if err := UnmarshalJSON([]byte(text), &got); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", text, err, want)
		}
	}
}

func TestAJSONErrorNamesItsCause(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("[", 10001): "line 1, column 10001: nested deeper than the limit of 10,000 levels",
		"{\"a\":\u00a01}":          "line 1, column 6: there is a no-break space",
		"{“a”: 1}":                 "typographic quotes",
		"[é]":                      "invalid character 'é'",
	} {
		if err := UnmarshalJSON([]byte(text), new(any)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}
