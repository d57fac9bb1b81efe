package proxy

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/report"
)

const connect = "CONNECT a.example.com:443 HTTP/1.1\r\nHost: a.example.com:443\r\n\r\n"

// site answers with what it was asked.
func site(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "served %s%s%s", r.Host, r.RequestURI, r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestANameIsResolvedOnceAndOnlyIfAllowed(t *testing.T) {
	for _, c := range []struct{ rules, host, history, says string }{
		{"a.example.com", "A.example.com.", "a.example.com 192.0.2.1:80", "served"},
		{"a.example.com", "b.example.com", "", "--allow-host b.example.com allows"},
		{"a.example.com", "192.0.2.1", "", "--allow-host 192.0.2.1 allows"},
		{"192.0.2.0/24", "0xc0.0.513", "192.0.2.1:80", "served"},
		{"*.example.com !a.example.com", "a.example.com", "", "--deny-host"},
		{"a.example.com !192.0.2.0/24", "a.example.com", "a.example.com", "--deny-host"},
		{"*.example.com", "inner.example.com", "inner.example.com", "private address"},
		{"*.example.com", "own.example.com", "own.example.com", "private address"},
		{"*.example.com", "mixed.example.com", "mixed.example.com 192.0.2.2:80", "served"},
		{"*.example.com 10.0.0.0/8", "inner.example.com", "inner.example.com 10.0.0.1:80", "served"},
		{"inner.example.com", "inner.example.com", "inner.example.com 10.0.0.1:80", "served"},
		{"*.example.com", "dead.example.com", "dead.example.com 192.0.2.3:80", "served"},
		{"*.example.com", "absent.example.com", "absent.example.com", "cannot be reached"},
	} {
		plain, socks := newRig(t, DefaultLimits, c.rules, site(t), nil), newRig(t, DefaultLimits, c.rules, site(t), nil)
		status, body := plain.get("http", "http://"+c.host)
		refused := c.says != "served" && c.says != "cannot be reached"
		if !strings.Contains(body, c.says) || plain.history() != c.history ||
			(status == http.StatusForbidden) != refused {
			t.Errorf("%+v: got %d %q after %q", c, status, body, plain.history())
		}
		status, body = socks.get("socks5", "http://"+c.host)
		if (status == http.StatusOK) != (c.says == "served") || socks.history() != c.history ||
			strings.Contains(body, "not allowed") != refused {
			t.Errorf("%+v, by SOCKS: got %d %q after %q", c, status, body, socks.history())
		}
	}
}

func TestARequestArrivesAsItWasSent(t *testing.T) {
	const path = "/a%2fb/../c|d?x=1;y=%zz"
	r := newRig(t, DefaultLimits, "a.example.com", site(t), nil)
	conn := dial(t, r.address)
	fmt.Fprintf(conn,
		"GET http://a.example.com%s HTTP/1.1\r\nHost: other.example.com\r\nProxy-Authorization: x\r\n\r\n", path)
	testhost.Must(t, conn.CloseWrite())
	if answer, err := io.ReadAll(conn); !strings.HasSuffix(string(answer), "served a.example.com"+path) {
		t.Errorf("got %q, %v", answer, err)
	}
	for _, request := range []string{"GET / HTTP/1.1", "GET https://a.example.com/ HTTP/1.1",
		"CONNECT a.example.com HTTP/1.1"} {
		_, _, response := r.send(request + "\r\nHost: a.example.com\r\n\r\n")
		if response.StatusCode != http.StatusBadRequest {
			t.Errorf("%s: got %s", request, response.Status)
		}
	}
}

func TestATunnelCarriesEarlyDataAndAHalfClose(t *testing.T) {
	r := newRig(t, DefaultLimits, "a.example.com", serveEach(t, echoAtEnd), nil)
	data := make([]byte, 20<<20)
	_, _ = rand.Read(data)
	conn, reader, response := r.send(connect + "early")
	_, err := conn.Write(data)
	testhost.Must(t, errors.Join(err, conn.CloseWrite()))
	got, err := io.ReadAll(reader)
	if err != nil || response.StatusCode != http.StatusOK || !bytes.Equal(got, append([]byte("early"), data...)) {
		t.Errorf("got %s, %d bytes and %v", response.Status, len(got), err)
	}
}

func TestAPlainRequestCanBecomeAWebSocket(t *testing.T) {
	r := newRig(t, DefaultLimits, "a.example.com", serveEach(t, func(conn net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err == nil && request.Header.Get("Upgrade") == "websocket" {
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			echoAtEnd(conn)
		}
	}), nil)
	conn, reader, _ := r.send("GET http://a.example.com/ HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\n" +
		"Upgrade: websocket\r\n\r\n")
	fmt.Fprint(conn, "frame")
	testhost.Must(t, conn.CloseWrite())
	if got, err := io.ReadAll(reader); string(got) != "frame" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAResetDoesNotPassForAnEnd(t *testing.T) {
	r := newRig(t, DefaultLimits, "a.example.com", serveEach(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		dropUnsent(conn)
	}), nil)
	conn, reader, _ := r.send(connect)
	fmt.Fprint(conn, "x")
	if _, err := io.ReadAll(reader); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestCloseWaitsForWhatTheSandboxSent(t *testing.T) {
	const size = 32 << 20 // This is more than the kernel's buffers hold.
	limits, accepted, closing, received := DefaultLimits, make(chan struct{}), make(chan struct{}), make(chan int64, 1)
	limits.Drain = patience
	host := serveEach(t, func(conn net.Conn) {
		close(accepted)
		<-closing
		n, _ := io.Copy(io.Discard, conn)
		received <- n
	})
	server, inside := NewServer(limits, new(refusalLog)), listen(t)
	server.Forward(inside, []netip.AddrPort{netip.MustParseAddrPort(host)})
	conn := dial(t, inside.Addr().String())
	go func() {
		_, _ = conn.Write(make([]byte, size)) // The count shows a failure.
		_ = conn.Close()
	}()
	<-accepted
	close(closing)
	if cut := server.Close(); cut != 0 || <-received != size {
		t.Error("some was lost")
	}
}

func TestDataThatIsNotTakenInTimeEndsInAReset(t *testing.T) {
	limits, host := DefaultLimits, listen(t)
	limits.Drain = time.Millisecond
	server, inside := NewServer(limits, new(refusalLog)), listen(t)
	server.Forward(inside, []netip.AddrPort{netip.MustParseAddrPort(host.Addr().String())})
	fmt.Fprint(dial(t, inside.Addr().String()), "unfinished")
	far, err := host.Accept()
	testhost.Must(t, err)
	defer far.Close()
	_, err = far.Read(make([]byte, 1))
	testhost.Must(t, err)
	cut := server.Close()
	if _, err := io.ReadAll(far); cut != 1 || err == nil {
		t.Errorf("%d were cut, and the other end got %v", cut, err)
	}
}

func TestTheHostsProxyIsUsedAndItsPasswordKept(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6cEBzcw==" {
			http.Error(w, "who?", http.StatusProxyAuthRequired)
		} else if r.Method != http.MethodConnect {
			fmt.Fprint(w, "upstream ", r.RequestURI)
		} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nupstream ", r.RequestURI)
			conn.Close()
		}
	}))
	defer upstream.Close()
	address := upstream.Listener.Addr().String()
	r := newRig(t, DefaultLimits, "*.example.com", site(t),
		map[string]string{"ALL_PROXY": "me:p%40ss@" + address, "no_proxy": "dead.example.com"})
	for target, want := range map[string]string{
		"http://Absent.example.com./x": "upstream http://absent.example.com/x", "http://dead.example.com/": "served",
		"http://mixed.example.com/":  "private address",
		"http://a.example.com/a%2fb": "upstream http://a.example.com/a%2fb",
		"http://inner.example.com/":  "private address", "http://other.test/": "not an allowed host",
	} {
		if _, body := r.get("http", target); !strings.Contains(body, want) {
			t.Errorf("%s: got %q", target, body)
		}
	}
	_, _, response := r.send("TRACE http://a.example.com/ HTTP/1.1\r\nHost: a\r\n\r\n")
	if response.StatusCode != http.StatusBadGateway {
		t.Errorf("TRACE got %s", response.Status)
	}
	wary := newRig(t, DefaultLimits, "absent.example.com !10.0.0.0/8", "",
		map[string]string{"http_proxy": "me:p%40ss@" + address})
	_, body := wary.get("http", "http://absent.example.com/")
	if !strings.Contains(body, "--deny-host names addresses") {
		t.Errorf("a name that cannot be checked got %q", body)
	}
	_, reader, _ := r.send(connect)
	if got, err := io.ReadAll(reader); string(got) != "upstream a.example.com:443" {
		t.Errorf("got %q, %v", got, err)
	}

	_, _, response = newRig(t, DefaultLimits, "a.example.com", "",
		map[string]string{"https_proxy": "http://me:hush@" + address}).send(connect)
	status, body := readResponse(t, response)
	if status != http.StatusBadGateway || !strings.Contains(body, "407") || strings.Contains(body, "hush") {
		t.Errorf("got %d %q", status, body)
	}
	_, err := NewGate(hostrule.List{}, func(string) string { return "http://me:hu/sh@proxy.test" })
	if err == nil || strings.Contains(err.Error(), "hu/sh") {
		t.Errorf("got %v", err)
	}

	// Another of cordon's proxies stands in for one that speaks SOCKS.
	socks := newRig(t, DefaultLimits, "a.example.com", site(t), nil)
	chained := newRig(t, DefaultLimits, "a.example.com", "",
		map[string]string{"all_proxy": "socks5h://" + socks.address})
	for _, scheme := range []string{"http", "socks5"} {
		_, body := chained.get(scheme, "http://a.example.com/")
		if body != "served a.example.com/" || chained.history() != "" {
			t.Errorf("by %s: got %q after %q", scheme, body, chained.history())
		}
	}
}

func TestRudeClientsStallNobody(t *testing.T) {
	limits := DefaultLimits
	limits.Connections = 8
	limits.Handshake = time.Hour
	r := newRig(t, limits, "a.example.com", site(t), nil)
	for i := range 5 * limits.Connections {
		fmt.Fprint(dial(t, r.address), []string{"", "GET http://a", "\x05\x09"}[i%3])
	}
	if _, body := r.get("http", "http://a.example.com/"); !strings.HasPrefix(body, "served") {
		t.Errorf("got %q", body)
	}
	_, _, response := r.send("GET http://a.example.com/ HTTP/1.1\r\nHost: a\r\nX: " +
		strings.Repeat("x", 2*limits.HeaderBytes) + "\r\n\r\n")
	if response.StatusCode != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got %s", response.Status)
	}
}

func TestTunnelsAreBoundedAndNeverGiveWay(t *testing.T) {
	limits := DefaultLimits
	limits.Connections = 1
	r := newRig(t, limits, "a.example.com", serveEach(t, echoAtEnd), nil)
	conn, reader, _ := r.send(connect + "kept")
	if status, body := r.get("http", "http://b.example.com/"); status != 0 {
		t.Errorf("one too many got %q", body)
	}
	testhost.Must(t, conn.CloseWrite())
	if got, err := io.ReadAll(reader); string(got) != "kept" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSilenceEndsAConnection(t *testing.T) {
	const moment = 50 * time.Millisecond
	slow, idle := DefaultLimits, DefaultLimits
	slow.Handshake = moment
	idle.Idle = moment
	for sent, limits := range map[string]Limits{"": slow, "GET http://a": slow, "\x05\x01": slow, connect: idle} {
		conn := dial(t, newRig(t, limits, "a.example.com", serveEach(t, echoAtEnd), nil).address)
		fmt.Fprint(conn, sent)
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after %q it stays open", sent)
		}
	}
}

const plainGet = "GET http://a.example.com/ HTTP/1.1\r\nHost: a.example.com\r\n\r\n"

func TestAPlainAnswerThatBreaksOffIsAnError(t *testing.T) {
	for _, rest := range []string{"Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n", "Content-Length: 9\r\n\r\npart"} {
		r := newRig(t, DefaultLimits, "a.example.com", serveEach(t, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n"+rest)
		}), nil)
		conn := dial(t, r.address)
		fmt.Fprint(conn, plainGet)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q: got %v", rest, err)
		}
	}
}

func TestAClientThatGivesUpReleasesItsServer(t *testing.T) {
	limits := DefaultLimits
	limits.HalfClosed = 20 * time.Millisecond
	for _, sent := range []string{"", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"} {
		asked, ended := make(chan struct{}), make(chan error)
		r := newRig(t, limits, "a.example.com", serveEach(t, func(conn net.Conn) {
			_ = conn.SetDeadline(time.Now().Add(patience))
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			fmt.Fprint(conn, sent)
			close(asked)
			_, err := io.ReadAll(conn)
			ended <- err
		}), nil)
		conn := dial(t, r.address)
		fmt.Fprint(conn, plainGet)
		<-asked
		testhost.Must(t, conn.Close())
		if err := <-ended; errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after %q the server's connection stays open", sent)
		}
	}
}

func TestAPlainClientThatHalfClosesGetsItsAnswer(t *testing.T) {
	limits := DefaultLimits
	limits.HalfClosed = patience
	closed := make(chan struct{})
	conn := dial(t, newRig(t, limits, "a.example.com", serveEach(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		<-closed
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbody")
	}), nil).address)
	fmt.Fprint(conn, plainGet)
	testhost.Must(t, conn.CloseWrite())
	close(closed)
	if got, err := io.ReadAll(conn); !strings.HasSuffix(string(got), "body") {
		t.Errorf("got %q, %v", got, err)
	}
}

// A request is read to its end and no further, and gives a target in its one form.
func FuzzSOCKS(f *testing.F) {
	for _, address := range []string{"\x01\x7f\x00\x00\x01", "\x03\x0bExample.com", "\x03\x00",
		"\x04" + strings.Repeat("\x00", 16), "\x09"} {
		f.Add([]byte("\x05\x02\x02\x00\x05\x01\x00" + address + "\x01\xbbdata"))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		read := func(sent []byte) (hostrule.Target, int, error) {
			in := bytes.NewReader(sent)
			target, err := readSOCKS(struct {
				io.Reader
				io.Writer
			}{in, io.Discard})
			return target, len(sent) - in.Len(), err
		}
		target, used, err := read(sent)
		if err != nil {
			return
		}
		again, parseErr := hostrule.ParseTarget(target.Host.String(), fmt.Sprint(target.Port))
		_, _, cutErr := read(sent[:used-1])
		if cutErr == nil || parseErr != nil || again != target ||
			int(sent[used-2])<<8|int(sent[used-1]) != int(target.Port) {
			t.Fatalf("%q gives %v after %d bytes", sent, target, used)
		}
	})
}

func TestRefusalsAreRecordedWithTheirFlags(t *testing.T) {
	r := newRig(t, DefaultLimits, "!bad.test", "", nil)
	for _, target := range []string{
		"http://a.example.com", "https://a.example.com", "https://[2001:db8::7]:22", "http://bad.test",
	} {
		r.get("http", target)
	}
	want := []report.Denial{
		{Op: report.Connect, Target: "a.example.com:80", Allow: []string{"--allow-host", "a.example.com"}},
		{Op: report.Connect, Target: "a.example.com:443", Allow: []string{"--allow-host", "a.example.com"}},
		{Op: report.Connect, Target: "[2001:db8::7]:22", Allow: []string{"--allow-host", "[2001:db8::7]:22"}},
		{Op: report.Connect, Target: "bad.test:80"},
	}
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if !reflect.DeepEqual(r.log.refused, want) {
		t.Errorf("got %v", r.log.refused)
	}
}
