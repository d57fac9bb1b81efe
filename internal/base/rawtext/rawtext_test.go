package rawtext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
)

func FuzzStringSurvivesJSON(f *testing.F) {
	for _, seed := range []string{"", "plain", "100% +%41", "\xff\xfe", "é\xc3", "\ufffd", "a\x00\n\x1b[2J\u202e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		encoded, err := json.Marshal(String(text))
		if err != nil {
			t.Fatal(err)
		}
		var decoded String
		if err := json.Unmarshal(encoded, &decoded); err != nil || string(decoded) != text {
			t.Errorf("%q came back as %q, %v", text, decoded, err)
		}
		if shown := Printable(text); strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("%q is shown as %q", text, shown)
		}
	})
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("é \"a\"\n\x1b[2J\xff"), `é "a"\n\x1b[2J\xff`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
