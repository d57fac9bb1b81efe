//go:build linux

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// shell starts an interactive bash on the host, on a terminal.
func (p place) shell() *screen {
	p.t.Helper()
	testhost.NeedPrograms(p.t, "bash")
	cmd := p.command("bash", "--norc", "--noediting", "-i")
	cmd.Env = append(cmd.Env, "PS1=host> ", "HISTFILE=")
	s := onTerminal(p.t, cmd)
	p.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	s.expect("host> ")
	return s
}

func TestACommandHasATerminalOfItsOwn(t *testing.T) {
	p := newPlace(t)
	cmd := p.command("cordon", "--", "sh", "-c",
		`trap 'echo INT' INT; trap 'stty size' WINCH; tty; stty size; ls /dev/pts; `+
			`until [ -e resized ]; do sleep 0.05; done; read -r line; [ "$line" = end ] && exit 4`)
	s := onTerminal(t, cmd)
	s.expect("/dev/pts/0\r\n24 80\r\n0  ptmx\r\n")
	s.press("\x03")
	s.expect("INT")
	s.resize(40, 132)
	between := s.expect("40 132")
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "resized"), nil, 0o644))
	s.press("end\r")
	between += s.expect("end")
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != 4 || strings.Contains(between, "INT") || !s.isCooked() {
		t.Errorf("got %v and %q; the terminal is restored: %v", err, between, s.isCooked())
	}
}

func TestAQuickCommandsFirstLineIsFormattedOnce(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		cmd := p.command("sh", "-c", `for _ in $(seq 30); do cordon --quiet -- echo line; done; echo over`)
		shown := onTerminal(t, cmd).expect("over")
		if err := cmd.Wait(); err != nil || shown != strings.Repeat("line\r\n", 30) {
			t.Errorf("got %v and %q", err, shown)
		}
	})
}

func TestTheTerminalIsRestoredHoweverTheRunEnds(t *testing.T) {
	for _, ending := range []string{"timeout", "SIGKILL"} {
		t.Run(ending, func(t *testing.T) {
			inEachSandbox(t, func(t *testing.T, p place) {
				// The shell stays, so that the terminal is not hung up.
				cmd := p.command("sh", "-c",
					`cordon --timeout 5s -- sh -c 'stty raw -echo; echo ready; sleep 1000'; echo over; exec sleep 1000`)
				s := onTerminal(t, cmd)
				t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
				s.expect("ready")
				eventually(t, "it is raw", func() bool { return !s.isCooked() })
				if ending == "SIGKILL" {
					must(t, unix.Kill(tree(t, cmd.Process.Pid)[1], unix.SIGKILL))
				}
				s.expect("over")
				eventually(t, "it is restored", s.isCooked)
			})
		})
	}
}

func TestJobControl(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		s := p.shell()
		s.press("cordon -- sh -c 'echo re$((1))dy; exec sed -u s/i/o/'\n")
		s.expect("re1dy")
		s.press("\x1a")
		s.expect("Stopped")
		s.expect("host> ")
		s.press("fg\n")
		eventually(t, "it takes the keyboard", func() bool { return !s.isCooked() })
		s.press("ping\r")
		s.expect("pong")
		s.press("\x04")
		s.expect("host> ")

		// Ctrl-C ends the shell's loop too.
		s.press("for i in 1 2; do cordon -- sh -c 'echo re$((1))dy; exec sleep 1000'; done\n")
		s.expect("re1dy")
		s.press("\x03")
		s.expect("host> ")
		s.press("echo status $?\n")
		s.expect("status 130")

		// A background job runs until it wants the keyboard.
		s.press("set -b; cordon -- sh -c 'echo r$((1))n; exec sed -u s/i/o/' &\n")
		s.expect("r1n")
		s.expect("Stopped")
		s.press("fg\n")
		eventually(t, "it takes the keyboard", func() bool { return !s.isCooked() })
		s.press("ding\r")
		s.expect("dong")
	})
}

func TestAPipeStaysAPipe(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		s := p.shell()
		s.press(`echo in | cordon -- sh -c 'test -p /dev/stdin -a -p /dev/stdout -a -t 2 && cat' | od -c` + "\n")
		s.expect(`i   n  \n`)
		s.expect("host> ")

		// The keyboard is left to a pager down the pipe.
		s.press(`cordon -- sh -c 'echo a; until [ -e read ]; do sleep 0.02; done' | { read -r _; echo p$((1))ger; ` +
			`read -r key </dev/tty; echo got-$key; touch read; }` + "\n")
		s.expect("p1ger")
		s.press("q\n")
		s.expect("got-q")
		s.expect("host> ")

		// But a command that asks for it gets it.
		s.press(`echo | cordon -- sh -c 'read -r word </dev/tty; echo got-$word' | cat` + "\n")
		eventually(t, "it takes the keyboard", func() bool { return !s.isCooked() })
		s.press("word\r")
		s.expect("got-word")
	})
}

func TestTheLandlockBackendClosesOtherTerminals(t *testing.T) {
	p := newPlace(t).onLandlock()
	s := p.shell()
	s.press(`cordon --quiet -- sh -c "true </dev/tty >\$(tty) && echo o\$((1))wn; true <$(tty)"` + "\n")
	s.expect("o1wn")
	s.expect("Permission denied")
	s.expect("host> ")
	s.press(`cordon --quiet --device /dev/pts -- sh -c "true <$(tty) </dev/ptmx && echo o\$((2))pen"` + "\n")
	s.expect("o2pen")
	s.expect("host> ")

	// A cordon inside cannot open one either, and shares the sandbox's.
	s.press("cordon --quiet -- cordon --quiet -- sh -c 'echo re$((1))dy; exec sed -u s/i/o/'\n")
	s.expect("re1dy")
	s.press("ping\r")
	s.expect("pong")
}

func TestACommandThatIgnoresAHangUpStillSeesItsTerminalEnd(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, p place) {
		cmd := p.command("cordon", "--", "sh", "-c", `trap '' HUP; echo ready; cat; touch cleaned`)
		s := onTerminal(t, cmd)
		s.expect("ready")
		eventually(t, "it takes the keyboard", func() bool { return !s.isCooked() })
		must(t, s.master.Close())
		eventually(t, "its input ends", p.hasCleanedUp)
		must(t, cmd.Wait())
	})
}
