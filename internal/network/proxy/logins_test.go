package proxy

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/agent/login"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

func parseRequests(t *testing.T, pattern string) []hostrule.RequestRule {
	t.Helper()
	rule, err := hostrule.ParseRequest(pattern)
	testhost.Must(t, err)
	return []hostrule.RequestRule{rule}
}

func TestNoSpellingOfAnEndpointGivesATokenAway(t *testing.T) {
	inBothVersions(t, func(t *testing.T, withHTTP2 bool) {
		issue := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"access_token":"real-token"}`) }
		r := newOpenedRig(t, true, issue, "ACCOUNT@a.example.com")
		r.gate.Accounts = []*login.Account{{
			Name: "ACCOUNT", Store: login.Store(filepath.Join(t.TempDir(), "a.json")), Folder: t.TempDir(),
			Endpoints: parseRequests(t, "POST a.example.com/oauth/token"),
		}}
		for address, want := range map[string]string{
			"https://a.example.com/oauth/token?a":     "STANDIN",
			"https://a.example.com//oauth/TOKEN/":     "STANDIN",
			"https://a.example.com/oauth/%74oken":     "STANDIN",
			"https://a.example.com/a/../oauth/token":  "ambiguous",
			"http://a.example.com/oauth/token":        "TLS",
			"https://a.example.com/something/further": "real-token",
		} {
			_, body := readResponse(t, r.do(withHTTP2, keyed(t, "POST", address, "code=1")))
			if !strings.Contains(body, want) {
				t.Errorf("%s: got %q", address, body)
			}
		}
	})
}

func TestOnlyAnotherRequestThanAnUnaskedOneIsAskedAbout(t *testing.T) {
	r := newOpenedRig(t, true, answerOK)
	var list hostrule.List
	list.Requests.Unasked = parseRequests(t, "GET a.example.com/notice")
	list.Requests.Downloads = list.Requests.Unasked
	list.Allow = list.Requests.Hosts()
	r.gate.SetRules(list)
	var questions atomic.Int32
	r.gate.Ask = func(context.Context, hostrule.Target) bool { return questions.Add(1) > 1 }
	var got []string
	for _, path := range []string{"notice", "other", "other", "third"} {
		status, _ := readResponse(t, r.do(false, keyed(t, "GET", "https://a.example.com/"+path, "")))
		got = append(got, fmt.Sprint(status, questions.Load()))
	}
	if strings.Join(got, ", ") != "200 0, 403 1, 200 2, 200 2" {
		t.Errorf("got the statuses and counts of questions %q", got)
	}
}
