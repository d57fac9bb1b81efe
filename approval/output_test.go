package approval

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestOutputKeepsItsHeadAndTail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var live strings.Builder
		o := &output{live: &live, half: rapid.IntRange(1, 20).Draw(t, "half")}
		whole := rapid.String().Draw(t, "text")
		for rest := []byte(whole); len(rest) > 0; {
			n, _ := o.Write(rest[:rapid.IntRange(1, len(rest)).Draw(t, "piece")])
			rest = rest[n:]
		}
		kept := o.finish()
		head, rest, cut := strings.Cut(kept, "\n[output truncated: ")
		count, tail, _ := strings.Cut(rest, " bytes left out]\n")
		if !cut && (kept != whole || live.String() != whole) || cut != (len(whole) > 2*o.half) {
			t.Fatalf("got %q and %q", kept, &live)
		}
		if cut && (!utf8.ValidString(kept) || !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) ||
			count != strconv.Itoa(len(whole)-len(head)-len(tail))) {
			t.Fatalf("got %q", kept)
		}
	})
}

func TestOutputIsBoundedAfterGigabytes(t *testing.T) {
	o, piece := &output{half: DefaultMaxOutput / 2}, make([]byte, 32<<10)
	for range (3 << 30) / int64(len(piece)) {
		_, _ = o.Write(piece) // It cannot fail.
	}
	if held := cap(o.head) + cap(o.tail); held > 1<<20 || !strings.Contains(o.finish(), "3221159936 bytes") {
		t.Errorf("it holds %d bytes", held)
	}
}
