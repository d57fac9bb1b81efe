package hostfs

import (
	"slices"
	"strings"
	"testing"
)

func TestParseSocketTable(t *testing.T) {
	const row = "0000000000000000: 00000002 00000000 00010000 0001 01  1234"
	lines := []string{"Num RefCount Path", row, row + " /a b/c", row + " @x /y", row + " /a b/c", row + " rel/d"}
	if got := parseSocketTable(strings.Join(lines, "\n")); !slices.Equal(got, []string{"/a b/c"}) {
		t.Errorf("got %q", got)
	}
}
