//go:build linux

package integration

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/report"
)

// guestVariable is set in a throw-away machine.
const guestVariable = "CORDON_TEST_GUEST"

func TestAForkBombIsHeld(t *testing.T) {
	const limit = 40
	// Should the limit fail, a developer's machine gets no more than a thousand processes.
	depth := "9"
	if os.Getenv(guestVariable) != "" {
		depth = "1000000"
	}
	p := newPlace(t)
	// bash tries again when a fork fails, so the pressure lasts.
	r := p.start(`echo ready; read -r _; exec bash -c 'bomb() { if (($1 > 0)); `+
		`then bomb $(($1 - 1)) & bomb $(($1 - 1)) & fi; read -r _ <&3; }; bomb `+
		depth+`' 3<&0 2>complaints`, "--pids", strconv.Itoa(limit))
	own := len(tree(t, r.Process.Pid)) - 1
	_, err := r.stdin.Write([]byte("\n"))
	must(t, err)
	eventually(t, "a fork fails", func() bool {
		complaints, _ := os.ReadFile(p.workspace + "/complaints")
		return strings.Contains(string(complaints), "Resource temporarily unavailable")
	})
	pids := tree(t, r.Process.Pid)
	if count := len(pids) - own; count > limit || count < limit/2 {
		t.Errorf("it has %d processes, under a limit of %d", count, limit)
	}
	must(t, r.Process.Signal(os.Interrupt))
	r.stdin.Close()
	_ = r.Wait() // bash ends by the signal or by its input, whichever it sees first
	if !allGone(pids) {
		t.Errorf("some of %v are left", pids)
	}
}

func TestAMemoryHogIsHeld(t *testing.T) {
	needCgroups(t)
	// As above: a hog without an end is for a guest.
	source := "head -c 400M /dev/zero"
	if os.Getenv(guestVariable) != "" {
		source = "cat /dev/zero"
	}
	onEachBackend(t, func(t *testing.T, p place) {
		neighbour := p.start("echo ready; read -r _; echo alive")
		hog := p.start("echo ready; "+source+" | tail >/dev/null", "--memory", "64MiB")
		hog.finish(report.OOM, 137)
		neighbour.stdin.Close()
		if neighbour.line() != "alive" || neighbour.Wait() != nil {
			t.Error("another sandbox suffered")
		}
	})
}
