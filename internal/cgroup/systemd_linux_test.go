package cgroup

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

const (
	testUID = 4242
	ourJob  = dbus.ObjectPath(systemdPath + "/job/7")
)

func message(kind dbus.Type, headers map[dbus.HeaderField]any, body ...any) *dbus.Message {
	m := &dbus.Message{Type: kind, Body: body, Headers: map[dbus.HeaderField]dbus.Variant{
		dbus.FieldSignature: dbus.MakeVariant(dbus.SignatureOf(body...)),
	}}
	for field, value := range headers {
		m.Headers[field] = dbus.MakeVariant(value)
	}
	return m
}

func jobRemoved(job dbus.ObjectPath, result string) *dbus.Message {
	return message(dbus.TypeSignal, map[dbus.HeaderField]any{
		dbus.FieldPath: dbus.ObjectPath(systemdPath), dbus.FieldInterface: managerInterface,
		dbus.FieldMember: "JobRemoved",
	}, uint32(7), job, "some.scope", result)
}

// authenticate is the server's side of D-Bus's handshake. It admits only testUID.
func authenticate(in *bufio.Reader, out io.Writer) bool {
	identity := hex.EncodeToString(fmt.Append(nil, testUID))
	for {
		line, err := in.ReadString('\n')
		switch line = strings.Trim(line, "\x00\r\n"); {
		case err != nil:
			return false
		case line == "BEGIN":
			return true
		case line == "AUTH EXTERNAL":
			fmt.Fprint(out, "DATA\r\n")
		case line == "AUTH EXTERNAL "+identity, line == "DATA "+identity, line == "DATA":
			fmt.Fprint(out, "OK 0123456789abcdef0123456789abcdef\r\n")
		default:
			fmt.Fprint(out, "REJECTED EXTERNAL\r\n")
		}
	}
}

// mockSystemd answers one call, with ourJob or with the error refusal, and then sends signals.
func mockSystemd(t *testing.T, refusal string, signals []*dbus.Message) (private.Caller, <-chan *dbus.Message) {
	t.Helper()
	t.Chdir(t.TempDir()) // A socket's path must be short.
	if err := os.Mkdir("systemd", 0o700); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("unix", "systemd/private")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	calls := make(chan *dbus.Message, 1)
	go func() {
		defer close(calls)
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		in := bufio.NewReader(conn)
		if !authenticate(in, conn) {
			return
		}
		call, err := dbus.DecodeMessage(in)
		if err != nil {
			return
		}
		calls <- call
		headers := map[dbus.HeaderField]any{dbus.FieldReplySerial: call.Serial()}
		reply := message(dbus.TypeMethodReply, headers, ourJob)
		if refusal != "" {
			headers[dbus.FieldErrorName] = "org.freedesktop.DBus.Error.AccessDenied"
			reply = message(dbus.TypeError, headers, refusal)
		}
		for _, m := range append([]*dbus.Message{reply}, signals...) {
			_ = m.EncodeTo(conn, binary.LittleEndian) // The client then misses it, and the test fails.
		}
		_, _ = io.Copy(io.Discard, in)
	}()
	return private.Caller{UID: testUID, RuntimeDir: "."}, calls
}

func TestTheScopeIsDelegatedAndHoldsTheSender(t *testing.T) {
	caller, calls := mockSystemd(t, "", []*dbus.Message{jobRemoved("/other", "failed"), jobRemoved(ourJob, "done")})
	if err := startScope(caller, "x.scope", time.Minute); err != nil {
		t.Fatal(err)
	}
	call := <-calls
	got := fmt.Sprint(call.Headers[dbus.FieldMember], call.Headers[dbus.FieldSignature], call.Body)
	for _, want := range []string{
		`"StartTransientUnit"`, `"ssa(sv)a(sa(sv))"`, "[x.scope fail ", "[PIDs @au [0]]", "[Delegate true]",
		`[CollectMode "inactive-or-failed"]`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the call is %s, and lacks %s", got, want)
		}
	}
}

func TestAScopeThatDoesNotStartIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		refusal  string
		signals  []*dbus.Message
		patience time.Duration
		want     string
	}{
		"refused": {"not for you", nil, time.Minute, "not for you"},
		"failed":  {"", []*dbus.Message{jobRemoved(ourJob, "failed")}, time.Minute, `ended as "failed"`},
		// Which step meets the deadline depends on the machine's load.
		"silent": {"", []*dbus.Message{jobRemoved("/other", "done")}, 100 * time.Millisecond, ""},
	} {
		t.Run(name, func(t *testing.T) {
			caller, _ := mockSystemd(t, c.refusal, c.signals)
			err := startScope(caller, "x.scope", c.patience)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}
