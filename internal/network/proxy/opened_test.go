package proxy

import (
	"bufio"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/http/httputil"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
	"github.com/cordon-sandbox/cordon/internal/network/trust"
)

const realKey, standIn = "key-the-real-one-0123456", "key-STANDIN0000000000000"

// An openedRig is a rig with the secret KEY, and with a client that trusts the proxy.
type openedRig struct {
	*rig
	roots *x509.CertPool
	// last is the last request that the server got, as text.
	last atomic.Value
}

// newOpenedRig takes rules for --secret, or with a blank in them for --allow-request.
func newOpenedRig(t *testing.T, withTLS bool, handle http.HandlerFunc, rules ...string) *openedRig {
	t.Helper()
	r := &openedRig{roots: x509.NewCertPool()}
	r.last.Store("")
	origin := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		text, _ := httputil.DumpRequest(request, true)
		r.last.Store(string(text))
		handle(w, request)
	}))
	origin.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(origin.Close)
	file := filepath.Join(t.TempDir(), "ca.pem")
	if origin.EnableHTTP2 = withTLS; withTLS {
		origin.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		origin.StartTLS()
		block := &pem.Block{Type: "CERTIFICATE", Bytes: origin.Certificate().Raw}
		testhost.Must(t, os.WriteFile(file, pem.EncodeToMemory(block), 0o600))
	} else {
		origin.Start()
	}
	r.rig = newRig(t, DefaultLimits, "", origin.Listener.Addr().String(), nil)
	var list hostrule.List
	for _, pattern := range rules {
		if rule, err := hostrule.ParseRequest(pattern); err == nil {
			list.Requests.Allow = append(list.Requests.Allow, rule)
			continue
		}
		rule, err := hostrule.ParseSecret(pattern)
		testhost.Must(t, err)
		list.Requests.Secrets = append(list.Requests.Secrets, rule)
	}
	list.Allow = list.Requests.Hosts()
	authority, err := trust.NewAuthority([]string{file})
	testhost.Must(t, err)
	r.gate.Authority, r.gate.Secrets = authority, &secret.Store{}
	r.gate.Secrets.Put(secret.New("KEY", realKey, standIn))
	r.gate.Secrets.Put(secret.New("OTHER", "another-real-key", "another-stand-in"))
	r.gate.SetRules(list)
	r.roots.AppendCertsFromPEM([]byte(authority.Files()[0].Content))
	return r
}

func (r *openedRig) do(withHTTP2 bool, request *http.Request) *http.Response {
	r.t.Helper()
	transport := &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: r.address}),
		TLSClientConfig: &tls.Config{RootCAs: r.roots}, ForceAttemptHTTP2: withHTTP2,
	}
	r.t.Cleanup(transport.CloseIdleConnections)
	response, err := transport.RoundTrip(request)
	testhost.Must(r.t, err)
	return response
}

func keyed(t *testing.T, method, target, body string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	testhost.Must(t, err)
	request.Header.Set("X-Key", "Bearer "+standIn)
	return request
}

// tunnelTLS opens TLS to a.example.com, under any name.
func (r *openedRig) tunnelTLS(name string) *tls.Conn {
	conn, _, _ := r.send("CONNECT a.example.com:443 HTTP/1.1\r\nHost: x\r\n\r\n")
	return tls.Client(conn, &tls.Config{RootCAs: r.roots, ServerName: name})
}

func inBothVersions(t *testing.T, test func(t *testing.T, withHTTP2 bool)) {
	t.Run("http1", func(t *testing.T) { test(t, false) })
	t.Run("http2", func(t *testing.T) { test(t, true) })
}

func answerOK(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }

func TestAKeyIsSwappedInHeadersAlone(t *testing.T) {
	inBothVersions(t, func(t *testing.T, withHTTP2 bool) {
		r := newOpenedRig(t, true, answerOK, "KEY@a.example.com", "OTHER@b.example.com")
		request := keyed(t, "POST", "https://a.example.com/"+standIn+"?q="+standIn, standIn)
		request.Header.Set("X-Other", "another-stand-in")
		response := r.do(withHTTP2, request)
		_, body := readResponse(t, response)
		sent := r.last.Load().(string)
		if body != "ok" || strings.Count(sent, realKey) != 1 || strings.Count(sent, standIn) != 3 ||
			strings.Contains(sent, "another-real") || strings.Contains(sent, "HTTP/2") != withHTTP2 {
			t.Errorf("got %q for\n%s", body, sent)
		}
		want := "{true request POST a.example.com:443/" + standIn + " [KEY]}"
		if e := r.log.events[0]; fmt.Sprintf("{%v %s %s %v}", e.Allowed, e.Op, e.Target, e.Secrets) != want {
			t.Errorf("the record has %+v", e)
		}
	})
}

func TestEveryEchoComesBackAsTheStandIn(t *testing.T) {
	inBothVersions(t, func(t *testing.T, withHTTP2 bool) {
		r := newOpenedRig(t, true, func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Link", realKey)
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Trailer", "X-Last")
			w.Header().Set("Content-Encoding", request.URL.Path[1:])
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, realKey, " ", request.Header.Get("Authorization"))
			_ = packed.Close()
			w.Header().Set("X-Last", realKey)
		}, "KEY@a.example.com")
		var hint string
		trace := &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			hint = header.Get("Link")
			return nil
		}}
		request := keyed(t, "GET", "https://a.example.com/gzip", "")
		request.SetBasicAuth("me", standIn)
		response := r.do(withHTTP2, request.WithContext(httptrace.WithClientTrace(t.Context(), trace)))
		_, body := readResponse(t, response)
		got := []string{hint, response.Header.Get("Link"), response.Trailer.Get("X-Last"), body}
		want := strings.Repeat(standIn+" ", 4) + request.Header.Get("Authorization")
		if strings.Join(got, " ") != want {
			t.Errorf("got %q", got)
		}
		response = r.do(withHTTP2, keyed(t, "GET", "https://a.example.com/br", ""))
		if status, body := readResponse(t, response); status != 502 {
			t.Errorf("an answer that cannot be searched came as %d %q", status, body)
		}
	})
}

func TestAnOpenedAnswerStreamsAndCanBreakOff(t *testing.T) {
	inBothVersions(t, func(t *testing.T, withHTTP2 bool) {
		read := make(chan struct{})
		r := newOpenedRig(t, true, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "data: 1\n")
			w.(http.Flusher).Flush()
			<-read
			panic(http.ErrAbortHandler)
		}, "KEY@a.example.com")
		response := r.do(withHTTP2, keyed(t, "GET", "https://a.example.com/", ""))
		defer response.Body.Close()
		lines := bufio.NewReader(response.Body)
		line, _ := lines.ReadString('\n')
		close(read)
		if _, err := io.ReadAll(lines); line != "data: 1\n" || err == nil {
			t.Errorf("got %q, and then %v", line, err)
		}
	})
}

func TestOnlyAWebSocketIsUpgradedTo(t *testing.T) {
	r := newOpenedRig(t, true, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Upgrade") == "" {
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 x\r\nConnection: upgrade\r\nUpgrade: %s\r\n\r\n", request.Header.Get("Upgrade"))
		line, _ := buffered.ReadString('\n')
		fmt.Fprint(conn, request.Header.Get("X-Key"), " ", line)
	}, "KEY@a.example.com")
	upgrade := func(to string) *http.Response {
		request := keyed(t, "GET", "https://a.example.com/", "")
		request.Header.Set("Connection", "upgrade")
		request.Header.Set("Upgrade", to)
		return r.do(false, request)
	}
	socket := upgrade("websocket").Body
	defer socket.Close()
	fmt.Fprintln(socket.(io.Writer), "hello")
	line, _ := bufio.NewReader(socket).ReadString('\n')
	if line != "Bearer "+standIn+" hello\n" || !strings.Contains(r.last.Load().(string), realKey) {
		t.Errorf("got %q", line)
	}
	if status, _ := readResponse(t, upgrade("h2c")); status != http.StatusOK {
		t.Errorf("h2c got %d", status)
	}
}

func TestTheNamesOfAnOpenedHostMustAgree(t *testing.T) {
	r := newOpenedRig(t, true, answerOK, "KEY@a.example.com", "GET a.example.com/ok/**", "KEY@192.0.2.1")
	if err := r.tunnelTLS("b.example.com").Handshake(); err == nil {
		t.Error("a handshake for another name succeeded")
	}
	for request, want := range map[string]int{
		"GET /ok HTTP/1.1\r\nHost: b.example.com":                          421,
		"GET /ok HTTP/1.1\r\nHost: a.example.com:444":                      421,
		"GET https://b.example.com/ok HTTP/1.1\r\nHost: a.example.com":     421,
		"CONNECT a.example.com:443 HTTP/1.1\r\nHost: a.example.com":        400,
		"GET x:/ok/../y HTTP/1.1\r\nHost: a.example.com":                   403,
		"GET x:y HTTP/1.1\r\nHost: a.example.com":                          400,
		"GET /no HTTP/1.1\r\nHost: a.example.com":                          403,
		"GET /ok HTTP/1.1\r\nHost: a.example.com\r\nX-HTTP-Method: DELETE": 403,
	} {
		conn := r.tunnelTLS("a.example.com")
		fmt.Fprint(conn, request+"\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		testhost.Must(t, err)
		if response.StatusCode != want {
			t.Errorf("%q got %d, want %d", request, response.StatusCode, want)
		}
	}
	// The server's certificate is not for this address.
	if status, _ := readResponse(t, r.do(false, keyed(t, "GET", "https://192.0.2.1/", ""))); status != 502 {
		t.Errorf("a server with another's certificate got %d", status)
	}
	if sent := r.last.Load(); sent != "" {
		t.Errorf("the server got %s", sent)
	}
	const odd = "/ok/a%2fb/%7e{x}"
	conn := r.tunnelTLS("a.example.com")
	fmt.Fprint(conn, "GET "+odd+" HTTP/1.1\r\nHost: A.example.com:443\r\n\r\n")
	if _, err := conn.Read(make([]byte, 1)); err != nil || !strings.HasPrefix(r.last.Load().(string), "GET "+odd+" ") {
		t.Errorf("the server got %q, %v", r.last.Load(), err)
	}
}

func TestAKeyTravelsInClearOnlyToANamedPrivatePort(t *testing.T) {
	r := newOpenedRig(t, false, answerOK, "KEY@inner.example.com", "KEY@inner.example.com:81", "KEY@a.example.com:81")
	for target, want := range map[string]int{
		"inner.example.com": 403, "inner.example.com:443": 403, "a.example.com:81": 403, "inner.example.com:81": 200,
	} {
		// A connection that is kept from a request without the key must not serve one with it.
		if status, body := r.get("socks5", "http://"+target); status != http.StatusOK {
			t.Errorf("%s, without the key: %d %s", target, status, body)
		}
		status, body := readResponse(t, r.do(false, keyed(t, "GET", "http://"+target, "")))
		if status != want || strings.Contains(r.last.Load().(string), realKey) != (want == 200) {
			t.Errorf("%s: %d %s", target, status, body)
		}
	}
}

func TestAnOpenedHostTakesNothingButHTTP(t *testing.T) {
	r := newOpenedRig(t, false, answerOK, "KEY@a.example.com")
	conn, reader, _ := r.send("CONNECT a.example.com:443 HTTP/1.1\r\nHost: x\r\n\r\n")
	fmt.Fprint(conn, "\x00\x00\x00\x08")
	if _, err := reader.ReadByte(); err == nil || r.history() != "" {
		t.Errorf("got %v, after %q", err, r.history())
	}
}

func TestASharedProxyTakesALoginForAHostWithASecret(t *testing.T) {
	r := newOpenedRig(t, false, answerOK, "KEY@inner.example.com:81", "GET a.example.com/**")
	r.proxy.Login = "me:pass"
	const keyedHost, login = "inner.example.com:81", "Proxy-Authorization: Basic bWU6cGFzcw==\r\n"
	for request, want := range map[string]int{
		"CONNECT " + keyedHost + " HTTP/1.1\r\n":         407,
		"GET http://" + keyedHost + " HTTP/1.1\r\n":      407,
		"CONNECT " + keyedHost + " HTTP/1.1\r\n" + login: 200,
		"GET http://a.example.com HTTP/1.1\r\n":          200,
	} {
		if _, _, response := r.send(request + "Host: x\r\n\r\n"); response.StatusCode != want {
			t.Errorf("%q got %d", request, response.StatusCode)
		}
	}
	if status, _ := r.get("socks5", "http://"+keyedHost); status != 0 {
		t.Errorf("SOCKS got %d", status)
	}
}

func TestALargeAnswerArrivesWholeBeforeAPauseAndAClose(t *testing.T) {
	inBothVersions(t, func(t *testing.T, withHTTP2 bool) {
		part, read := strings.Repeat("0123456789abcdef", 17<<10), make(chan struct{})
		r := newOpenedRig(t, true, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, part)
			w.(http.Flusher).Flush()
			<-read
			fmt.Fprint(w, part)
		}, "KEY@a.example.com")
		request := keyed(t, "GET", "https://a.example.com/", "")
		request.Close = true
		response := r.do(withHTTP2, request)
		first := make([]byte, len(part))
		_, err := io.ReadFull(response.Body, first)
		close(read)
		if _, rest := readResponse(t, response); err != nil || string(first) != part || rest != part {
			t.Errorf("got %v, and then %d bytes", err, len(rest))
		}
	})
}
