package patch

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestChunksThatMatchOnlyLooselyAreFoundInLinearWork(t *testing.T) {
	const lines = 20000
	for name, lineAt := range map[string]func(int) string{
		"all differ":               func(i int) string { return fmt.Sprintf("line %d ", i) },
		"all are alike":            func(int) string { return "\tline" },
		"the first ones are exact": func(i int) string { return "line" + strings.Repeat(" ", min(i/(lines/2), 1)) },
	} {
		var content strings.Builder
		var chunks []Chunk
		for i := range lines {
			content.WriteString(lineAt(i) + "\n")
			chunks = append(chunks, Chunk{Lines: []string{"-" + strings.TrimSpace(lineAt(i)), "+new"}})
		}
		d, err := readDocument(content.String())
		testhost.Must(t, err)
		if got, err := d.edit(chunks, "f"); err != nil || got != strings.Repeat("new\n", lines) {
			t.Errorf("%s: got %.40q, %v", name, got, err)
		}
		for _, in := range d.indexes {
			if in != nil && in.scanned > 2*maxScans*content.Len() {
				t.Errorf("%s: %d bytes of %d were read", name, in.scanned, content.Len())
			}
		}
	}
}

func TestTheSuffixArrayChangesNoAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"", "a", "b"})
		lines := rapid.SliceOfN(line, 0, 60).Draw(t, "lines")
		in := &index{text: fold(slices.Values(lines), 0, foldings[0]), scanned: 1 << 30}
		for from := range len(lines) + 1 {
			wanted := rapid.SliceOfN(line, 1, 3).Draw(t, "wanted")
			want := -1
			for at := len(lines) - len(wanted); at >= from; at-- {
				if slices.Equal(lines[at:at+len(wanted)], wanted) {
					want = at
				}
			}
			if got := in.find(fold(slices.Values(wanted), 0, foldings[0]), from); got != want {
				t.Fatalf("from %d: got %d, want %d", from, got, want)
			}
		}
	})
}

func TestAnEditTakesASmallMultipleOfItsFile(t *testing.T) {
	content := strings.Repeat("\n", 1<<20) + "‘last’\n"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := edit(content, []Chunk{{Lines: []string{"-'last'", "+new"}}}, "f")
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; err != nil || taken > uint64(6*len(content)) {
		t.Errorf("it took %d bytes for %d: %v", taken, len(content), err)
	}
}

func TestAPatchWithCarriageReturnsAloneIsRead(t *testing.T) {
	plain := beginMarker + "\n*** Update File: f\n@@\n-a\n+b\n" + endMarker
	old := strings.ReplaceAll(plain, "\n", "\r")
	for _, text := range []string{old, "<<EOF\n" + old + "\nEOF\n"} {
		if got, err := Parse(text); err != nil || got.String() != plain {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}
