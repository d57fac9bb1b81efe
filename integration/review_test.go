//go:build linux

package integration

import (
	"strings"
	"testing"
)

func TestADiffOnATerminalIsColouredAndDoesNotActOnIt(t *testing.T) {
	if !hasUserns() {
		t.Skip("this host lacks user namespaces")
	}
	p := newPlace(t)
	p.output(p.command("cordon", "--review", "--", "sh", "-c",
		`printf 'hid\033[2Kden\nlast\n' >"$(printf 'a\033]0;b')"`))
	cmd := p.command("cordon", "changes", "diff")
	shown := onTerminal(t, cmd).expect("last")
	must(t, cmd.Wait())
	if !strings.Contains(shown, "\x1b[32m+hid\\x1b[2Kden") || strings.Contains(shown, "\x1b]") {
		t.Errorf("got %q", shown)
	}
}
