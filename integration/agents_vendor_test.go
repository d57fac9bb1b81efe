//go:build linux && agents

package integration

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/trust"
)

// A mockVendor stands for every host. Cordon takes it for the host's proxy, and it connects to nothing:
// it answers each tunnel itself, over TLS.
type mockVendor struct {
	*mockAPI
	proxyURL, bundle string

	issuing sync.Mutex
	// issued counts the sets of tokens, of which only the last is valid.
	issued    int
	isExpired bool
}

// realToken is in the secret part of each token.
const realToken = "realtoken"

func newMockVendor(t *testing.T, script string) *mockVendor {
	t.Helper()
	v := &mockVendor{mockAPI: newMockAPI(t, script)}
	authority, err := trust.NewAuthority(nil)
	must(t, err)
	bundle := filepath.Join(newDir(t), trust.Bundle)
	must(t, os.WriteFile(bundle, []byte(authority.Files()[0].Content), 0o644))
	origin := httptest.NewUnstartedServer(v)
	origin.Config.ErrorLog = log.New(io.Discard, "", 0)
	origin.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return authority.Leaf(hostrule.Host{Name: hello.ServerName})
	}}
	origin.StartTLS()
	t.Cleanup(origin.Close)
	proxy := httptest.NewServer(tunnelTo(origin.Listener.Addr().String()))
	t.Cleanup(proxy.Close)
	v.proxyURL, v.bundle = proxy.URL, bundle
	return v
}

// env returns the variables that lead cordon to v, and more.
func (v *mockVendor) env(more ...string) []string {
	return append(more, "https_proxy="+v.proxyURL, "http_proxy="+v.proxyURL, "SSL_CERT_FILE="+v.bundle)
}

func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		server, err := net.Dial("tcp", address)
		if err != nil || r.Method != http.MethodConnect {
			http.NotFound(w, r)
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack() // HTTP/1 allows it.
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, client) // Either end may leave.
			server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
}

// token returns one of the set that is valid now. OpenAI's are JWTs.
func (v *mockVendor) token(host, kind string) string {
	secret := fmt.Sprintf("%s%s%03d%s", realToken, kind, v.issued, strings.Repeat("x", 40))
	if !strings.Contains(host, "openai") || kind == "refresh" {
		return "sk-ant-oat01-" + secret
	}
	claims := fmt.Sprintf(`{"email":"me@localhost","exp":%d,"https://api.openai.com/auth":`+
		`{"chatgpt_plan_type":"pro","chatgpt_account_id":"mine"}}`, time.Now().Add(time.Hour).Unix())
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"RS256"}`)) + "." + encode([]byte(claims)) + "." + secret
}

// expire ends the access token, and leaves the refresh token valid.
func (v *mockVendor) expire() {
	v.issuing.Lock()
	defer v.issuing.Unlock()
	v.isExpired = true
}

func (v *mockVendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.issuing.Lock()
	hasToken := strings.Contains(r.Header.Get("Authorization"), fmt.Sprintf("%saccess%03d", realToken, v.issued))
	isRefused := v.issued > 0 && (!hasToken || v.isExpired)
	v.issuing.Unlock()
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/token"):
		v.issue(w, r)
	case strings.HasSuffix(path, "/accounts/check"):
		fmt.Fprint(w, `{"accounts":[{"id":"mine","workspace_backend_origin":"https://chatgpt.com",`+
			`"account_routing_override":"NO_CONSTRAINT"}]}`)
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired) // Codex then posts at once.
	case isRefused && r.Method == http.MethodPost:
		http.Error(w, `{"type":"error","error":{"type":"authentication_error","message":"expired"}}`,
			http.StatusUnauthorized)
	default:
		v.mockAPI.ServeHTTP(w, r)
	}
}

func (v *mockVendor) issue(w http.ResponseWriter, r *http.Request) {
	v.issuing.Lock()
	defer v.issuing.Unlock()
	data, _ := io.ReadAll(r.Body) // What is cut short is refused.
	body := string(data)
	w.Header().Set("Content-Type", "application/json")
	if !strings.Contains(body, "the-code") && !strings.Contains(body, v.token(r.Host, "refresh")) {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	v.issued++
	v.isExpired = false
	_ = json.NewEncoder(w).Encode(map[string]any{ // The client may be gone.
		"access_token": v.token(r.Host, "access"), "refresh_token": v.token(r.Host, "refresh"),
		"id_token": v.token(r.Host, "id"), "expires_in": 3600, "token_type": "Bearer",
		"scope": "user:inference user:profile",
	})
}
