//go:build linux

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheGateAsksOnTheTerminal(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		s := p.shell()
		answer := func(keys ...string) {
			t.Helper()
			for _, key := range keys {
				s.expect("explain")
				s.expect("> ")
				s.press(key + "\r")
			}
		}
		// A key that was typed ahead is no answer.
		s.press("echo y | cordon gate --quiet -- touch cleaned; echo status $?\ny\n")
		s.expect("touch cleaned\r\nIn: ")
		answer("e")
		s.expect("may do anything that the sandbox allows")
		answer("what")
		s.expect("Type one of the letters")
		s.press("n\r")
		s.expect("A message for the agent")
		s.press("not now\r")
		s.expect("needs approval: not now")
		s.expect("status 125")
		if p.hasCleanedUp() {
			t.Fatal("it ran")
		}

		p.host("mkdir ../other")
		s.press("cordon gate --quiet --ask-on-failure -- touch cleaned ../other/beyond; echo status $?\n")
		answer("y")
		s.expect("Yes adds to the sandbox: --write " + filepath.Join(p.home, "other"))
		answer("o")
		s.expect("status 0")
		if _, err := os.Stat(filepath.Join(p.home, "other", "beyond")); err != nil || !p.hasCleanedUp() {
			t.Errorf("it did not run: %v", err)
		}

		s.press("cordon gate -- rm cleaned; echo status $?\n")
		s.expect("explain")
		s.press("\x03")
		s.expect("status 130")
		if !p.hasCleanedUp() {
			t.Error("it ran after Ctrl-C")
		}
	})
}

func TestWhereNothingCanBeWatchedAnyFailureMayBeRetriedOutside(t *testing.T) {
	p := newPlace(t).onLandlock()
	s := onTerminal(t,
		p.command("cordon", "--denials", "--quiet", "--", "cordon", "gate", "--approval", "on-failure", "--", "false"))
	s.expect("cannot be watched here")
	if before := s.expect("OUTSIDE"); strings.Contains(before, "[y]") {
		t.Errorf("it offers more: %q", before)
	}
	s.expect("> ")
	s.press("s\r")
	s.expect("denials could not be watched")
}
