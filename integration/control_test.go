//go:build linux

package integration

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
)

// These tests speak the control protocol from its manual, and use none of cordon's code for it.

// A speaker is a client of the control protocol.
type speaker struct {
	place
	out   io.WriteCloser
	lines *bufio.Reader
	// output holds what each command has written, by kind and id, as in "stdout 1".
	output map[string]string
}

type controlMessage struct {
	Kind string
	ID   int
	Body json.RawMessage
}

// onStdio starts `cordon control`, which ends with the test.
func (p place) onStdio() *speaker {
	cmd := p.cordon("control")
	cmd.Cancel = nil
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	must(p.t, errors.Join(inErr, outErr, cmd.Start()))
	must(p.t, out.(*os.File).SetReadDeadline(time.Now().Add(patience)))
	p.t.Cleanup(func() {
		in.Close()
		_, _ = io.Copy(io.Discard, out) // Wait tells how it ended.
		must(p.t, cmd.Wait())
	})
	return &speaker{place: p, out: in, lines: bufio.NewReader(out), output: map[string]string{}}
}

// onSocket connects to the only sandbox that is up.
func (p place) onSocket() *speaker {
	conn, err := net.Dial("unix", p.status()[0].Address.Path)
	must(p.t, err)
	must(p.t, conn.SetDeadline(time.Now().Add(patience)))
	p.t.Cleanup(func() { conn.Close() })
	return &speaker{place: p, out: conn, lines: bufio.NewReader(conn), output: map[string]string{}}
}

func (s *speaker) send(kind string, id int, body string) {
	s.t.Helper()
	_, err := fmt.Fprintf(s.out, `{"kind":%q,"id":%d,"body":%s}`+"\n", kind, id, body)
	must(s.t, err)
}

// await reads up to the next message of a kind about id, and returns its body.
func (s *speaker) await(kind string, id int) []byte {
	s.t.Helper()
	for {
		line, err := s.lines.ReadBytes('\n')
		var m controlMessage
		must(s.t, errors.Join(err, json.Unmarshal(line, &m)))
		if m.Kind == "stdout" || m.Kind == "stderr" {
			var piece struct{ Data []byte }
			must(s.t, json.Unmarshal(m.Body, &piece))
			s.output[fmt.Sprint(m.Kind, " ", m.ID)] += string(piece.Data)
		}
		if m.ID == id && m.Kind == kind {
			return m.Body
		}
		if m.ID == id && m.Kind == "done" || m.Kind == "error" {
			s.t.Fatalf("got %s while waiting for %s", line, kind)
		}
	}
}

// done checks how a request ends.
func (s *speaker) done(id, status int, code report.Code) (got report.Report) {
	s.t.Helper()
	body := s.await("done", id)
	must(s.t, json.Unmarshal(body, &got))
	if got.ExitCode != status || got.Code != code {
		s.t.Fatalf("got %s, want status %d and code %q", body, status, code)
	}
	return got
}

func (s *speaker) wantOutput(stream, want string) {
	s.t.Helper()
	if got := s.output[stream]; got != want {
		s.t.Errorf("%s is %.200q, want %.200q", stream, got, want)
	}
}

func (s *speaker) open() *speaker {
	s.t.Helper()
	s.send("open", 0, `{}`)
	s.await("opened", 0)
	s.done(0, 0, "")
	return s
}

func onEachTransport(t *testing.T, test func(*testing.T, *speaker)) {
	t.Parallel()
	t.Run("stdio", func(t *testing.T) {
		onEachBackend(t, func(t *testing.T, p place) { test(t, p.onStdio().open()) })
	})
	t.Run("socket", func(t *testing.T) {
		onEachBackend(t, func(t *testing.T, p place) { test(t, p.up().onSocket()) })
	})
}

func TestControlRunsOneCommandInAFreshSandbox(t *testing.T) {
	onEachBackend(t, func(t *testing.T, p place) {
		s := p.onStdio()
		s.send("resolve", 1, `{"args":["made","../beside"]}`)
		var found struct{ Paths []struct{ Writable bool } }
		must(t, json.Unmarshal(s.await("resolved", 1), &found))
		if len(found.Paths) != 2 || !found.Paths[0].Writable || found.Paths[1].Writable {
			t.Errorf("got %+v", found)
		}
		s.done(1, 0, "")

		const script = `cat; printf %s \"$1$A$A_TOKEN\"; touch made; ` +
			`touch ../.local/state/cordon/x 2>/dev/null || echo no >&2; exit 3`
		s.send("run", 2, `{"args":["sh","-c","`+script+`","sh","50% \udcff"],`+
			`"env":["PATH=/usr/bin:/bin","A_TOKEN=hush"],"set_env":{"A":"\udcfe"}}`)
		s.done(2, 3, "")
		s.wantOutput("stdout 2", "50% \xff\xfe")
		s.wantOutput("stderr 2", "no\n")
		p.host("test -e made && test ! -e ../.local/state/cordon/x && touch ../.local/state/cordon/x")
		if _, err := s.lines.ReadByte(); !errors.Is(err, io.EOF) {
			t.Errorf("cordon goes on after its one command: %v", err)
		}
	})
}

func TestControlRunsManyCommandsOnOneConnection(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s *speaker) {
		s.send("run", 1, `{"args":["cat"],"stdin":true}`)
		s.send("run", 2, `{"args":["sh","-c","trap 'exit 7' USR1; echo ready; while :; do sleep 0.02; done"]}`)
		s.await("stdout", 2)
		s.send("signal", 2, `{"signal":10}`)
		s.done(2, 7, "")

		// Each piece is larger than a pipe, and the end of the input is an empty one.
		piece := strings.Repeat("\xff\x00x", 100_000)
		for _, data := range []string{piece, piece, ""} {
			s.send("stdin", 1, fmt.Sprintf(`{"data":%q}`, base64.StdEncoding.EncodeToString([]byte(data))))
			if data != "" {
				s.await("stdin_taken", 1)
			}
		}
		s.done(1, 0, "")
		s.wantOutput("stdout 1", piece+piece)

		// A background process holds up neither its command's report nor, by its output, itself.
		s.send("run", 3, `{"args":["sh","-c","{ until [ -e go ]; do sleep 0.02; done; seq 99999; touch cleaned; } &"]}`)
		s.done(3, 0, "")
		s.host("touch go")
		eventually(t, "it writes on", s.hasCleanedUp)

		s.send("run", 4, `{"args":["sleep","100"],"policy":{"limits":{"timeout":"50ms"}}}`)
		if got := s.done(4, 124, ""); !slices.Contains(got.Notices, "the command timed out after 50ms") {
			t.Errorf("got %+v", got)
		}
		s.send("down", 5, `null`)
		s.done(5, 0, "")
		if up := s.status(); len(up) > 0 {
			t.Errorf("still up: %v", up)
		}
	})
}

func TestControlRefusesBadMessagesAndGoesOn(t *testing.T) {
	onEachTransport(t, func(_ *testing.T, s *speaker) {
		for _, body := range []string{
			`{}`, `{"argv":["true"]}`, `{"args":["true"],"unconfined":true}`, `{"args":["true"],"name":"other"}`,
			`{"args":["true"],"policy":{"net":{"mode":"host"}}}`, `{"args":["true"],"detach":true}`,
			`{"args":["\u0000"]}`,
			`{"args":["true"],"umask":755}`, `{"args":["true"],"args":["true"]}`,
		} {
			s.send("run", 1, body)
			s.done(1, 125, report.CodeBadRequest)
		}
		s.send("open", 1, `{}`)
		s.done(1, 125, report.CodeBadRequest)
		s.send("run", 1, `{"args":["no-such-program"]}`)
		s.done(1, 127, report.CodeNotFound)
		s.send("run", 1, `{"args":["true"],"dir":"missing"}`)
		s.done(1, 125, report.CodeNoDirectory)
		s.send("run", 1, `{unquoted}`)
		s.await("error", 1)
		// A rule that a misplaced brace has put beside the body must not pass unread.
		s.send("run", 1, `{"args":["true"]},"read_only":true`)
		s.await("error", 1)
		s.send("unheard_of", 1, `{}`)
		s.await("error", 1)

		s.send("run", 1, `{"args":["sleep","100"],"stdin":true}`)
		s.await("started", 1)
		s.send("run", 1, `{"args":["true"]}`)
		s.await("error", 1)
		s.send("signal", 1, `{"signal":4294967305}`)
		s.await("error", 1)
		// Input that piles up ends the command, which must not go on with a part of it missing.
		piece := fmt.Sprintf(`{"data":%q}`, base64.StdEncoding.EncodeToString(make([]byte, 1<<17)))
		for range 66 {
			s.send("stdin", 1, piece)
		}
		s.await("error", 1)
		s.done(1, 137, "")
	})
}

func TestAClientThatGoesTakesItsCommandsWithIt(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s *speaker) {
		s.send("run", 1, `{"args":["sh","-c","setsid sleep 4321 & wait"]}`)
		sleeper := s.awaitSleepers("4321", 1)[0]
		must(t, s.out.Close())
		eventually(t, "it is killed", func() bool { return unix.Kill(sleeper, 0) != nil })
		// A sandbox that was opened on stdio ends too.
		eventually(t, "the right sandboxes are up", func() bool { return len(s.status()) > 0 == s.named })
	})
}

// flood fills every buffer on the way to a client that has stopped reading.
func (s *speaker) flood(id int) {
	s.t.Helper()
	s.send("run", id, `{"args":["sh","-c","yes & sleep 4322"]}`)
	s.awaitSleepers("4322", 1)
	eventually(s.t, "its output is stuck", func() bool {
		return slices.ContainsFunc(tree(s.t, s.status()[0].PID), func(pid int) bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // It may have ended.
			return strings.Contains(string(stat), "(yes) S")
		})
	})
}

func TestAClientThatDoesNotReadHoldsNothingUp(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s *speaker) {
		supervisor := s.status()[0].PID
		s.flood(1)
		s.send("run", 2, `{"args":["sleep","4321"]}`)
		s.awaitSleepers("4321", 1)
		s.send("unheard_of", 3, `{}`)
		s.send("allow", 4, `{"forward":[1]}`)
		s.send("signal", 2, `{"signal":9}`)
		s.awaitSleepers("4321", 0)
		s.send("down", 5, `{}`)
		eventually(t, "the supervisor exits", func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", supervisor))
			return err != nil || strings.Contains(string(stat), ") Z")
		})
	})
}

func TestTheEndOfInputEndsASandboxWhoseOutputIsUnread(t *testing.T) {
	s := newPlace(t).onStdio().open()
	s.flood(1)
	must(t, s.out.Close())
	eventually(t, "it ends", func() bool { return len(s.status()) == 0 })
}

func TestEachTransportGivesACommandATerminal(t *testing.T) {
	onEachTransport(t, func(_ *testing.T, s *speaker) {
		// This client takes no descriptors, so the terminal may be hung up before the command looks at it.
		s.send("run", 1, `{"args":["test","-c","/dev/stdout"],"ignored_signals":[1],`+
			`"terminal":{"streams":[true,true,true]}}`)
		s.done(1, 0, "")
	})
}

// A Go program that was built against the first release starts cordon like this, and reads one such reply.
func TestAProgramOfTheFirstAPIIsToldToRebuild(t *testing.T) {
	p := newPlace(t)
	for _, words := range []string{"sandbox", "explain", "up --owner-pid 1", "in dev"} {
		output, _ := p.command("sh", "-c", "cordon "+words+" --embedded 3,4 -- touch ran 3</dev/null 4>&1").Output()
		var reply struct{ Report report.Report }
		must(t, json.Unmarshal(output, &reply))
		if got := reply.Report; got.Outcome != report.SetupFailed || !strings.Contains(got.Error, "rebuild it") {
			t.Errorf("%s: got %s", words, output)
		}
	}
	p.host("test ! -e ran")
}
