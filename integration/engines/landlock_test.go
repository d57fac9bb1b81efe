//go:build linux && engines

package engines

import (
	"strings"
	"testing"
)

const (
	writableKey = "cordon-sandbox.github.io/writable"
	landlockKey = "cordon-sandbox.github.io/landlock"
)

// writeScript tries to make a file in three directories, and says how each try went.
const writeScript = `echo started; for dir in /work /tmp /etc; do touch $dir/note$$ 2>&1 && echo wrote $dir; done; ` +
	`echo finished`

// wantWrites checks writeScript's output: the write to /etc was refused if and
// only if the process was confined, and the others landed.
func wantWrites(t *testing.T, who, got string, confined bool) {
	t.Helper()
	last := "wrote /etc\n"
	if confined {
		last = ": Permission denied\n"
	}
	if !strings.Contains(got, "started\nwrote /work\nwrote /tmp\n") || !strings.Contains(got, last+"finished") {
		t.Errorf("%s: want two writes and then %q, got:\n%s", who, last, got)
	}
}

func testLandlock(t *testing.T, e engine) {
	for _, test := range []struct{ name, annotation string }{
		{"control", ""},
		{"writable", writableKey + "=/work,/tmp"},
		{"missing path", writableKey + "=/work,/absent,/tmp"},
		{"section", landlockKey + `={"handledAccess": {"handledAccessFS": ["make_reg"]},` +
			` "rules": {"pathBeneath": [{"paths": ["/work", "/tmp"], "allowedAccess": ["make_reg"]}]}}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			first, second := newContainer(t), newContainer(t)
			first.annotation, second.annotation = test.annotation, test.annotation
			confined := test.annotation != ""
			wantWrites(t, "the first process", output(t, e.runArgs(first, "sh", "-c", writeScript)...), confined)

			startIdle(t, e, second)
			defer e.destroy(t, second.id)
			wantWrites(t, "exec", output(t, e.execArgs(second, "sh", "-c", writeScript)...), confined)
		})
	}
}

// The runtime's reason must reach the engine's user.
func testMalformedAnnotation(t *testing.T, e engine) {
	c := newContainer(t)
	c.annotation = writableKey + "=not/absolute"
	got := try(t, e.runArgs(c, "echo", "started")...)
	got.wantFailure(t, writableKey, "not/absolute")
	if got.stdout != "" {
		t.Errorf("want no output of %v", got)
	}
}

// With no writable path, a process can still use the streams and the terminal that the engine gave it.
func testNothingWritable(t *testing.T, e engine) {
	const script = `echo lost >/dev/null && echo reopened >/dev/stdout && touch /tmp/note`
	for _, terminal := range []bool{false, true} {
		first, second := newContainer(t), newContainer(t)
		first.annotation, second.annotation = writableKey+"=", writableKey+"="
		// The idle script could not write its file.
		second.detach = true
		output(t, e.runArgs(second, "sleep", "1000")...)
		first.terminal, second.terminal = terminal, terminal
		for _, argv := range [][]string{e.runArgs(first, "sh", "-c", script), e.execArgs(second, "sh", "-c", script)} {
			if terminal {
				tryOnTerminal(t, "", argv...).want(t, 1, "reopened", "/tmp/note: Permission denied")
			} else {
				try(t, argv...).want(t, 1, "reopened", "/tmp/note: Permission denied")
			}
		}
		e.destroy(t, second.id)
	}
}
