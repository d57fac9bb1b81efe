package gitpush

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
)

var zero, one = strings.Repeat("0", 40), strings.Repeat("1", 40)

func packets(lines ...string) string {
	var out []byte
	for _, line := range lines {
		out = appendPacket(out, line)
	}
	return string(out) + flushPacket
}

func TestAPushIsReadUpToItsPack(t *testing.T) {
	head := packets("shallow "+one, zero+" "+one+" refs/heads/a\x00 report-status side-band-64k",
		one+" "+zero+" refs/heads/b\n")
	body := strings.NewReader(head + "PACK")
	push, err := Read(body)
	rest, _ := io.ReadAll(body)
	want := []Update{{Reference: "refs/heads/a"}, {Reference: "refs/heads/b", Deletes: true}}
	if err != nil || !reflect.DeepEqual(push.Updates, want) || string(push.Head) != head || string(rest) != "PACK" {
		t.Fatalf("got %+v, %v, and then %q", push, err, rest)
	}
	status := packets("unpack ok\n", "ng refs/heads/a x\n", "ng refs/heads/b y\n")
	if got := string(push.Refusal([]string{"x", "y"})); got != packets("\x01"+status) {
		t.Errorf("the refusal is %q", got)
	}
}

func TestWhatIsNotKnownIsRefused(t *testing.T) {
	update := zero + " " + one + " refs/heads/a"
	for _, body := range []string{
		"", "0001", "0004", "zzzz", "+004", "0050short", strings.TrimSuffix(packets(update), flushPacket),
		packets("push-cert\x00report-status"), packets(update + " more"), packets(update + "\n" + update),
		packets(update, update+"\x00atomic"), packets(zero + " 1 refs/heads/a"), packets("shallow x"),
		strings.Repeat(string(appendPacket(nil, update)), maxHead/len(update)) + flushPacket,
	} {
		if push, err := Read(strings.NewReader(body)); err == nil {
			t.Errorf("%.80q was read as %.80v", body, push.Updates)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(packets(zero+" "+one+" refs/heads/a\x00report-status side-band", one+" "+zero+" b") + "PACK"))
	f.Add([]byte(flushPacket))
	f.Fuzz(func(t *testing.T, body []byte) {
		push, err := Read(bytes.NewReader(body))
		if err != nil {
			return
		}
		again, err := Read(bytes.NewReader(push.Head))
		if err != nil || !bytes.HasPrefix(body, push.Head) || !reflect.DeepEqual(again, push) {
			t.Fatalf("the head %q reads as %+v, %v", push.Head, again, err)
		}
		// Every packet but those of a shallow clone must have become an update.
		updates := 0
		for rest := bytes.NewReader(push.Head); rest.Len() > lengthSize; {
			if line, _, _ := readPacket(rest); !strings.HasPrefix(line, "shallow ") {
				if !strings.Contains(line, " "+push.Updates[updates].Reference) {
					t.Fatalf("%q became %+v", line, push.Updates[updates])
				}
				updates++
			}
		}
		refusal := bytes.NewReader(push.Refusal(make([]string, updates)))
		for refusal.Len() > 0 {
			if _, _, err := readPacket(refusal); err != nil {
				t.Fatal("the refusal is malformed")
			}
		}
	})
}
