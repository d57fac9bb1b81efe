package control

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

func TestTextKeepsEveryByte(t *testing.T) {
	pieces := rapid.SampledFrom(
		[]string{"a", "%41", `\`, `\udc80`, `"`, "\n", "\x00", "é", "😀", "𐂀", "\ufffd", "\xff", "\xed\xb2"},
	)
	rapid.Check(t, func(t *rapid.T) {
		want := Text(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""))
		encoded, err := json.Marshal(want)
		testhost.Must(t, err)
		var got Text
		testhost.Must(t, json.Unmarshal(encoded, &got))
		if got != want || !utf8.Valid(encoded) {
			t.Fatalf("%q came back from %s as %q", want, encoded, got)
		}
	})
}

func TestTextReadsWhatPythonWrites(t *testing.T) {
	for encoded, want := range map[string]Text{
		`"100%"`:               "100%",
		`"caf\udce9"`:          "caf\xe9",
		`"\uDCFF\udc80"`:       "\xff\x80",
		`"\ud800\udc80"`:       "𐂀",
		`"\ud83d\ude00\udcff"`: "😀\xff",
		`"\\udcff\u00e9"`:      `\udcffé`,
	} {
		var got Text
		if err := json.Unmarshal([]byte(encoded), &got); err != nil || got != want {
			t.Errorf("%s: got %q, %v", encoded, got, err)
		}
	}
}

// Clients that were written for this version send these.
var pinnedRequests = map[string]Request{
	`{}`: {},
	`{"args":["a\udcff"],"dir":"/","env":[],"set_env":{"K":"\udcfe"},"umask":18,"ignored_signals":[1],"stdin":true}`: {
		Args: []string{"a\xff"}, Dir: "/", Env: []string{}, Umask: new(0o22), Stdin: true,
		IgnoredSignals: []syscall.Signal{1},
		Policy:         policy.Policy{Env: policy.Env{Set: map[string]string{"K": "\xfe"}}},
	},
	`{"policy":{"files":{"deny":["x"]}},"policy_files":["/p"],"own":["HOME=/h"]}`: {
		Policy: policy.Policy{Files: policy.Files{Deny: []string{"x"}}}, PolicyFiles: []string{"/p"},
		OwnEnv: []string{"HOME=/h"},
	},
	`{"no_user_policy":true,"read_only":true,"denials":true,"unconfined":true}`: {
		NoUserPolicy: true, ReadOnly: true, Denials: true, Unconfined: true,
	},
	`{"name":"dev","idle_timeout":"1m0s","owner_pid":7,"detach":true}`: {
		Name: "dev", IdleTimeout: policy.Duration(time.Minute), OwnerPID: 7, Detach: true,
	},
}

func TestRequestsKeepTheirForm(t *testing.T) {
	for text, want := range pinnedRequests {
		var got Request
		if err := json.Unmarshal([]byte(text), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
		if encoded, err := json.Marshal(want); err != nil || string(encoded) != text {
			t.Errorf("got %s, %v, want %s", encoded, err, text)
		}
	}
}

func TestARuleThatWouldBeLostIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"polcy":{}}`:                                  "polcy",
		`{"policy":{"files":{"denny":["x"]}}}`:          "denny",
		`{"policy":{"files":{"deny":["\udce9"]}}}`:      "not UTF-8",
		`{"read_only":true,"read_only":false}`:          "repeated",
		`{"READ_ONLY":false}`:                           "unknown field",
		`{"policy":{"files":{"deny":["x"],"deny":[]}}}`: "deny",
		`{"policy":{"files":{"deny":["x"],"DENY":[]}}}`: "DENY",
		`{"umask":755}`:                                 "octal",
		`{"ignored_signals":[4294967305]}`:              "ignored_signals",
		`{"args":"ls"}`:                                 "args",
		`{"args":[7]}`:                                  "not a string",
	} {
		err := Message{Kind: KindRun, Body: []byte(text)}.DecodeStrictly(new(Request))
		if report.CodeOf(err) != report.CodeBadRequest || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	_, err := json.Marshal(Request{Policy: policy.Policy{Files: policy.Files{Deny: []string{"\xe9"}}}})
	if !errors.Is(err, errPolicyBytes) {
		t.Errorf("got %v", err)
	}
}

func TestAConnGoesOnAfterALineThatIsNoMessage(t *testing.T) {
	const lines = "\r\n[]\n{\"kind\":\"\xff\"}\n{\"kind\":\"run\",\"files\":1}\n" +
		`{"kind":"run","body":{},"read_only":true}` + "\n{} {}\n{\"kind\":\"down\",\"id\":4}\r\n"
	conn := NewPipeConn(io.NopCloser(strings.NewReader(lines)), nil)
	for range 5 {
		if _, err := conn.Receive(); !errors.As(err, new(*MalformedError)) {
			t.Errorf("got %v", err)
		}
	}
	if m, err := conn.Receive(); err != nil || m.Kind != KindDown || m.ID != 4 {
		t.Errorf("got %+v, %v", m, err)
	}
	if _, err := conn.Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	endless := readerFunc(func(buffer []byte) (int, error) { return len(buffer), nil })
	if _, err := NewPipeConn(io.NopCloser(endless), nil).Receive(); report.CodeOf(err) != report.CodeBadRequest {
		t.Errorf("got %v", err)
	}
}

func FuzzARequestSurvivesARoundTrip(f *testing.F) {
	for text := range pinnedRequests {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var request, again Request
		if !utf8.Valid(text) || json.Unmarshal(text, &request) != nil {
			return
		}
		first, err := json.Marshal(request)
		testhost.Must(t, err)
		testhost.Must(t, json.Unmarshal(first, &again))
		if second, err := json.Marshal(again); err != nil || string(first) != string(second) {
			t.Errorf("%s became %s: %v", first, second, err)
		}
	})
}
