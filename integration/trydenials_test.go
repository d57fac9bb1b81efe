//go:build linux

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const denialsHint = "cordon: to see whether cordon was the cause, "

// onScreen runs a shell's line on a terminal, and returns what that shows, with the line's status.
func (p place) onScreen(line string) string {
	p.t.Helper()
	cmd := p.command("bash", "-c", line+"\necho \"status $?\"; echo the-end")
	shown := onTerminal(p.t, cmd).expect("the-end")
	must(p.t, cmd.Wait())
	return strings.ReplaceAll(shown, "\r\n", "\n")
}

func TestTheHintAfterAFailureCanBePasted(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		p.host("mkdir ../other")
		shown := p.onScreen(`cordon sandbox --timeout=1m sh -c 'echo >"../other/$0"' $'it\'s \e[2J'`)
		_, rest, _ := strings.Cut(shown, denialsHint+"run: ")
		line, status, _ := strings.Cut(rest, "\n")
		if status != "status 2\n" || strings.Contains(line, "\x1b") {
			t.Fatalf("got %q", shown)
		}
		shown = p.onScreen(line)
		if !strings.Contains(shown, `/it\'s \x1b[2J'; to allow it: --write`) || strings.Contains(shown, denialsHint) {
			t.Errorf("%s showed %q", line, shown)
		}
	})
}

func TestTheHintComesOnlyWhereItHelps(t *testing.T) {
	const short = denialsHint + "run it again with --denials among cordon's flags\n"
	for name, test := range map[string]struct{ line, hint, status string }{
		"failure":    {`cordon -- false`, denialsHint + "run: cordon --denials -- false\n", "1"},
		"crash":      {`cordon -- sh -c 'ulimit -c 0; kill -ABRT $$'`, denialsHint + "run: cordon --denials", "134"},
		"long":       {`cordon -- false $(seq 100)`, short, "1"},
		"variable":   {`cordon --env A=hush -- false`, short, "1"},
		"password":   {`cordon -- false https://me:hush@host.invalid`, short, "1"},
		"nested":     {`cordon -- cordon -- false`, denialsHint + "run: cordon --denials -- cordon -- false\n", "1"},
		"success":    {`cordon -- true`, "", "0"},
		"redirected": {`cordon -- false 2>err; (s=$?; cat err; exit $s)`, "", "1"},
		"quiet":      {`cordon --quiet -- false`, "", "1"},
		"watched":    {`cordon --denials -- false`, "", "1"},
		"timeout":    {`cordon --timeout 50ms -- sleep 60`, "", "124"},
		"not found":  {`cordon -- no-such-program`, "", "127"},
		"refusal":    {`cordon --write missing -- false`, "", "125"},
		"pipe":       {`set -o pipefail; cordon -- yes | true`, "", "141"},
		"explained":  {`PATH=$PATH:https://me:hush@host.invalid cordon -- /bin/false`, "", "1"},
		"link":       {`codex-linux-sandbox-x64 false`, "", "1"},
		"unconfined": {`CORDON_UNSAFE_ALLOW_NO_SANDBOX=1 probe without userns probe without landlock cordon -- false`,
			"", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			shown := newPlace(t).onScreen(test.line)
			want := min(len(test.hint), 1)
			if strings.Count(shown, denialsHint) != want || !strings.Contains(shown, test.hint) ||
				strings.Contains(shown, "hush") || !strings.HasSuffix(shown, "status "+test.status+"\n") {
				t.Errorf("%s showed %q", test.line, shown)
			}
		})
	}
}

func TestNoHintFollowsAnInterrupt(t *testing.T) {
	p := newPlace(t)
	s := p.shell()
	s.press(`cordon -- sh -c 'trap "exit 3" INT; echo re""ady; while :; do sleep 0.05; done'; echo "status $?."` + "\r")
	s.expect("ready")
	s.press("\x03")
	if shown := s.expect("status 3."); strings.Contains(shown, denialsHint) {
		t.Errorf("got %q", shown)
	}
}

func TestTheHintInANamedSandboxWorks(t *testing.T) {
	p := newPlace(t)
	p.host("mkdir ../other")
	p = p.up()
	p.named = false
	const failing = "cordon in dev -- touch ../other/outside"
	shown := p.onScreen(failing)
	quoted := strings.Split(shown, "`")
	if !strings.Contains(shown, denialsHint) || len(quoted) != 5 {
		t.Fatalf("got %q", shown)
	}
	shown = p.onScreen(quoted[1] + " && " + quoted[3] + " --owner-pid $$ && " + failing + "; cordon in dev -- false")
	_, err := os.Stat(filepath.Join(p.home, "other", "outside"))
	if err == nil || !strings.Contains(shown, "denied: write") || strings.Contains(shown, denialsHint) {
		t.Errorf("got %q", shown)
	}
}
