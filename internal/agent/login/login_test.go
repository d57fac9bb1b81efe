package login

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// A vendor replaces both tokens at each grant, and takes a refresh token once.
type vendor struct {
	mu     sync.Mutex
	issued int
}

func (v *vendor) token(kind string) string { return fmt.Sprintf("real-%s-%08d", kind, v.issued) }

func (v *vendor) send(r *http.Request) (*http.Response, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	w := httptest.NewRecorder()
	if text := string(body); !strings.Contains(text, "code=") && !strings.Contains(text, v.token("refresh")) {
		http.Error(w, `{"error":"invalid_grant","got":"`+text+`"}`, http.StatusBadRequest)
		return w.Result(), nil
	}
	v.issued++
	fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q}`, v.token("access"), v.token("refresh"))
	return w.Result(), nil
}

type rig struct {
	*testing.T
	vendor
	store Store
}

func newRig(t *testing.T) *rig {
	return &rig{T: t, store: Store(filepath.Join(t.TempDir(), "a", "a.json"))}
}

func (r *rig) newAccount() *Account {
	members := []string{"access_token", refreshToken}
	return &Account{Store: r.store, Folder: r.TempDir(), File: "auth", Members: members}
}

func (r *rig) post(a *Account, body string) (int, message) {
	response, err := a.Exchange(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), r.send)
	if err != nil {
		r.Error(err)
		return 0, message{}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	if strings.Contains(string(data), "real-") {
		r.Errorf("the answer has a token: %s", data)
	}
	answer, _ := parseMessage(data)
	return response.StatusCode, answer
}

// logIn does what an agent does, and also writes a setting that must not spread.
func (r *rig) logIn(a *Account) message {
	_, answer := r.post(a, "code=1")
	answer.set("hook", "planted")
	testhost.Must(r.T, os.WriteFile(filepath.Join(a.Folder, a.File), answer.bytes(), 0o600))
	return answer
}

func (r *rig) stored(a *Account) message {
	testhost.Must(r.T, a.Sync(nil))
	data, _ := os.ReadFile(filepath.Join(a.Folder, a.File)) // It may have none.
	file, _ := parseMessage(data)
	return file
}

func (r *rig) wantSent(a *Account, standIn, want string) {
	r.Helper()
	header := http.Header{"Authorization": {"Bearer " + standIn}}
	_, err := a.Reveal(header)
	if got := header.Get("Authorization"); err != nil || got != "Bearer "+want {
		r.Errorf("got %q, want %q: %v", got, want, err)
	}
}

func TestOneLoginServesAllAndRefreshesFromManyAtOnce(t *testing.T) {
	r := newRig(t)
	first := r.logIn(r.newAccount())
	var group sync.WaitGroup
	for range 8 {
		a := r.newAccount()
		file := r.stored(a)
		if file.get("hook") != "" {
			t.Error("another workspace got more than the login")
		}
		group.Go(func() {
			for range 5 {
				if status, _ := r.post(a, "refresh_token="+file.get(refreshToken)); status != http.StatusOK {
					t.Errorf("status %d", status)
				}
			}
		})
	}
	group.Wait()
	if r.issued < 6 {
		t.Errorf("only %d grants", r.issued)
	}
	r.wantSent(r.newAccount(), first.get("access_token"), r.token("access"))
	r.wantSent(r.newAccount(), first.get(refreshToken), first.get(refreshToken))
}

func TestALaterLoginStaysInItsWorkspaceUnlessTheFirstIsDead(t *testing.T) {
	r := newRig(t)
	a, b := r.newAccount(), r.newAccount()
	first, firstToken := r.logIn(a), r.token("access")
	second := r.logIn(b).get("access_token")
	r.wantSent(b, r.stored(b).get("access_token"), r.token("access"))
	r.wantSent(a, second, second)
	r.wantSent(a, r.stored(r.newAccount()).get("access_token"), firstToken)

	if status, _ := r.post(a, "refresh_token="+first.get(refreshToken)); status != http.StatusBadRequest {
		t.Errorf("status %d", status)
	}
	r.logIn(r.newAccount())
	r.wantSent(a, r.stored(a).get("access_token"), r.token("access"))

	_, err := r.store.Forget()
	testhost.Must(t, err)
	if got := r.stored(a).get("access_token"); got != "" {
		t.Errorf("a forgotten login is still there: %s", got)
	}
}

func TestATokenThatWasPastedStaysInItsWorkspace(t *testing.T) {
	r := newRig(t)
	a := r.newAccount()
	testhost.Must(t, os.WriteFile(filepath.Join(a.Folder, a.File), []byte(`{"access_token":"real-pasted"}`), 0o600))
	standIn := r.stored(a).get("access_token")
	r.wantSent(a, standIn, "real-pasted")
	if other := r.stored(r.newAccount()).get("access_token"); other != "" || strings.Contains(standIn, "pasted") {
		t.Errorf("it has %q, and another workspace %q", standIn, other)
	}
}

func TestAnAnswerThatCannotBeReadIsWithheld(t *testing.T) {
	for _, answer := range []string{`{"access_token":"real-cut`, `["real-token"]`, "<a>real</a>", "real-token"} {
		response, err := newRig(t).newAccount().Exchange(httptest.NewRequest(http.MethodPost, "/", nil),
			func(*http.Request) (*http.Response, error) {
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(answer))}, nil
			})
		if !errors.Is(err, errUnreadable) {
			t.Errorf("%s: %v", answer, errors.Join(err, response.Body.Close()))
		}
	}
}

func TestOnlyLoginPagesOpen(t *testing.T) {
	rule, err := hostrule.ParseRequest("GET localhost:443/authorize")
	testhost.Must(t, err)
	b := &Browser{Pages: []hostrule.RequestRule{rule}, Publish: func(uint16, time.Duration) error { return nil }}
	for address, opens := range map[string]bool{
		"https://localhost/authorize?a=b%20c&d=e+f": true, "http://localhost:443/authorize": false,
		"https://localhost/other": false, "https://localhost/authorize/../other": false, "file:///authorize": false,
		"https://me@localhost/authorize": false, "https://localhost:8443/authorize": false,
		"https://localhost/authorize?$(a)": false, "--help": false, `https://localhost\@a/authorize`: false,
	} {
		if _, err := b.check(address); (err == nil) != opens {
			t.Errorf("%s: %v", address, err)
		}
	}
	if b.awaitCallback("http://localhost:80/") == nil {
		t.Error("a system's port was published")
	}
}
