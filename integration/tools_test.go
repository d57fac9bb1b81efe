//go:build linux && toolchains

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// TestTools runs testdata/tools: real compilers and package managers, against
// packages that the scripts make.
func TestTools(t *testing.T) {
	runScripts(t, "testdata/tools")
}

func TestToolsOnATerminal(t *testing.T) {
	testhost.NeedPrograms(t, "tmux", "vim.tiny", "less", "python3")
	p := newPlace(t)
	tmux := func(args ...string) string {
		output, err := p.command("tmux",
			append([]string{"-S", filepath.Join(p.home, "tmux")}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("tmux %v: %v: %s", args, err, output)
		}
		return string(output)
	}
	tmux("new-session", "-d", "-x", "80", "-y", "24", "env PS1='host> ' bash --norc")
	defer tmux("kill-server")
	for _, step := range []struct{ keys, shows string }{
		{"cordon -- vim.tiny -u NONE -N note\r", "~\n~\n"},
		{"ihello\x1b:w\r", "written"},
		{"\x1a", "Stopped"},
		{"clear; fg\r", "hello\n~"},
		{":q\r", "host>"},
		{"clear; seq 1000 | cordon -- less\r", "23\n:"},
		{"G", "1000\n(END)"},
		{"q", "host>"},
		{"clear; cordon -- python3 -q\r", ">>>"},
		{"\x03", "KeyboardInterrupt"},
		{"open('note').read().upper()\r", "HELLO"},
		{"\x04", "host>"},
	} {
		tmux("send-keys", "-l", step.keys)
		eventually(t, fmt.Sprintf("%q after %q", step.shows, step.keys), func() bool {
			return strings.Contains(tmux("capture-pane", "-p"), step.shows)
		})
	}
}

func TestToolsInTheExamples(t *testing.T) {
	for example, interpreter := range map[string]string{"agent.py": "python3", "agent.mts": "node24"} {
		t.Run(example, func(t *testing.T) {
			testhost.NeedPrograms(t, interpreter)
			p := newPlace(t)
			got := p.output(p.command(interpreter, filepath.Join(os.Getenv(examplesVariable), example),
				"probe echo 127.0.0.1:3000 sh -c 'touch /tmp/up; sleep 1000' & until [ -e /tmp/up ]; "+
					"do sleep 0.02; done",
				"probe ask 127.0.0.1:3000 kept >/dev/stdout", "echo refused >&2; touch /x 2>/dev/null || exit 125",
				"touch .envrc"))
			const want = "[exited: 0]\nKEPT\n[exited: 0]\nrefused\n[exited: 125]\n[exited: 0]\n"
			if !strings.HasPrefix(got, want) || !strings.Contains(got, "would run it: .envrc") || len(p.status()) > 0 {
				t.Errorf("got %q; still up: %v", got, p.status())
			}
		})
	}
}
