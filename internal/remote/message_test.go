package remote

import (
	"reflect"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// Programs that were built with earlier releases send and expect these.
var released = map[string]Message{
	"\x00" + `{"args":["a%FF"],"env":[],"set":["K","V"],"dir":"/","umask":18,"timeout":5}`: {Run: &Run{
		Args: []rawtext.String{"a\xff"}, Env: []rawtext.String{}, Set: []rawtext.String{"K", "V"}, Dir: "/", Umask: new(0o22), Timeout: 5,
	}},
	"\x01" + `{"allow_hosts":["example.com"]}`: {Allow: &policy.Net{AllowHosts: []policy.Host{"example.com"}}},
	"\x02{}":                   {Down: &struct{}{}},
	"\x0315":                   {Signal: new(15)},
	"\x06{}":                   {Discard: &struct{}{}},
	"\x07{}":                   {Started: &struct{}{}},
	"\x0820":                   {Stopped: new(20)},
	"\x09" + `{"exit_code":3}`: {Done: &report.Report{ExitCode: 3}},
}

func TestReleasedMessagesKeepTheirMeaning(t *testing.T) {
	for body, want := range released {
		var got Message
		if err := wire.Decode([]byte(body), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", body, got, err)
		}
	}
}

func FuzzAMessageSurvivesARoundTrip(f *testing.F) {
	for body := range released {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var m, again Message
		if wire.Decode(body, &m) != nil || reflect.ValueOf(m).IsZero() {
			return
		}
		if m.Run != nil {
			m.Run.Adjustments()
		}
		first, err := wire.Encode(&m)
		if err == nil {
			err = wire.Decode(first, &again)
		}
		if second, _ := wire.Encode(&again); err != nil || string(first) != string(second) {
			t.Errorf("%q became %q: %v", first, second, err)
		}
	})
}
