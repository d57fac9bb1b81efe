package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/hostrule"
)

// speaker starts each body that the proxy writes itself.
const speaker = "cordon: "

// A proxy serves one port, and tells SOCKS from HTTP by a client's first byte.
type proxy struct {
	*Server
	gate *Gate
	// toHTTP takes the clients that speak HTTP.
	toHTTP func() chan<- net.Conn
	// direct and chained carry plain requests, without and with an upstream proxy.
	direct, chained *httputil.ReverseProxy
	buffers         buffers
}

// Proxy serves HTTP, CONNECT and SOCKS5 on a listener in the sandbox.
func (s *Server) Proxy(inside net.Listener, gate *Gate) {
	p := &proxy{Server: s, gate: gate}
	// Most commands never connect, and should not pay for the set-up.
	p.toHTTP = sync.OnceValue(func() chan<- net.Conn { return p.startHTTP(inside.Addr()) })
	s.serve(inside, func(c *client) {
		first := make([]byte, 1)
		err := c.SetDeadline(time.Now().Add(s.limits.Handshake))
		if err == nil {
			_, err = io.ReadFull(c, first)
		}
		switch c.unread = first; {
		case err != nil:
			c.Close()
		case first[0] == socksVersion:
			p.serveSOCKS(c)
		case first[0] < 'A' || first[0] > 'Z':
			c.Close() // SOCKS4 or TLS, which would wait for an answer in vain
		default:
			_ = c.SetDeadline(time.Time{}) // package http sets its own
			select {
			case p.toHTTP() <- c:
			case <-c.ctx.Done():
			}
		}
	})
}

// tunnel connects to target, sends the client answer's reply, and joins the two.
func (p *proxy) tunnel(c *client, target hostrule.Target, answer func(error) []byte) {
	ctx, cancel := context.WithTimeout(c.ctx, p.limits.Dial)
	defer cancel()
	var far net.Conn
	w, err := p.gate.admit(ctx, "https", target)
	if err == nil {
		c.settled.Store(true)
		far, err = p.gate.connect(ctx, w)
	}
	p.noteFailure(target.String(), err)
	_ = c.SetDeadline(time.Time{})
	_, _ = c.Write(answer(err)) // if the client is gone, join finds that out
	if err != nil {
		c.Close()
		return
	}
	c.join(far, p.hold(c), func() {})
}

// handoff is a listener whose connections were accepted elsewhere.
type handoff struct {
	conns chan net.Conn
	ctx   context.Context
	addr  net.Addr
}

func (h handoff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (h handoff) Close() error   { return nil }
func (h handoff) Addr() net.Addr { return h.addr }

type (
	clientKey struct{}
	wayKey    struct{}
)

func wayOf(ctx context.Context) way { return ctx.Value(wayKey{}).(way) }

func (p *proxy) startHTTP(addr net.Addr) chan<- net.Conn {
	p.direct = p.newRelay(&http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, p.limits.Dial)
		defer cancel()
		return p.gate.connect(ctx, wayOf(ctx))
	}})
	p.chained = p.newRelay(&http.Transport{
		DialContext: (&net.Dialer{Timeout: p.limits.Dial}).DialContext, TLSHandshakeTimeout: p.limits.Dial,
		Proxy: func(r *http.Request) (*url.URL, error) { return wayOf(r.Context()).upstream, nil },
	})
	server := &http.Server{
		Handler: p, MaxHeaderBytes: p.limits.HeaderBytes, ReadHeaderTimeout: p.limits.Handshake, ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(_ context.Context, conn net.Conn) context.Context {
			return context.WithValue(conn.(*client).ctx, clientKey{}, conn)
		},
		// Between requests, a connection may give way to a new one.
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				conn.(*client).settled.Store(false)
			}
		},
	}
	listener := handoff{make(chan net.Conn), p.ctx, addr}
	go server.Serve(listener) //nolint:errcheck // It returns when the Server is closed.
	return listener.conns
}

func (p *proxy) newRelay(transport *http.Transport) *httputil.ReverseProxy {
	transport.DisableCompression, transport.MaxResponseHeaderBytes = true, int64(8*p.limits.HeaderBytes)
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost, transport.IdleConnTimeout = 64, 16, 30*time.Second
	context.AfterFunc(p.ctx, transport.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0), Rewrite: rewrite, BufferPool: &p.buffers,
		// Its page may quote the request, with the password.
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode == http.StatusProxyAuthRequired && wayOf(r.Request.Context()).upstream != nil {
				return errors.New("the host's proxy: it answered 407 Proxy Authentication Required")
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) { p.fail(w, wayOf(r.Context()).Target, err) },
	}
}

// rewrite undoes what the library changes, as a site's own proxy would.
func rewrite(r *httputil.ProxyRequest) {
	w, out := wayOf(r.In.Context()), r.Out.URL
	out.Host, out.RawQuery = w.String(), r.In.URL.RawQuery
	origin := ""
	if w.upstream != nil {
		// The next proxy goes by this, and must not read another host into an odd spelling.
		r.Out.Host = strings.TrimSuffix(out.Host, ":80")
		origin = "//" + r.Out.Host
	}
	if raw := r.In.URL.RawPath; raw != "" && !strings.HasPrefix(raw, "//") {
		out.Opaque = origin + raw
	}
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := r.In.Header[name]; values != nil {
			r.Out.Header[name] = values
		}
	}
}

func (p *proxy) fail(w http.ResponseWriter, t hostrule.Target, err error) {
	p.noteFailure(t.String(), err)
	status, body := failure(t, err)
	w.Header().Set("Connection", "close") // the request's body may be half read
	http.Error(w, body, status)
}

func failure(t hostrule.Target, err error) (status int, body string) {
	if refusal, refused := errors.AsType[Refusal](err); refused {
		return http.StatusForbidden, speaker + refusal.Error()
	}
	return http.StatusBadGateway, speaker + unreachable(t.String(), err)
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c, isTunnel, port := r.Context().Value(clientKey{}).(*client), r.Method == http.MethodConnect, r.URL.Port()
	if !isTunnel {
		port = cmp.Or(port, "80")
	}
	target, err := hostrule.ParseTarget(r.URL.Hostname(), port)
	switch {
	case !isTunnel && r.URL.Scheme != "http":
		http.Error(w, speaker+"this is a proxy: it takes an http:// URL, or CONNECT for all else", http.StatusBadRequest)
	case err != nil:
		http.Error(w, speaker+err.Error(), http.StatusBadRequest)
	case isTunnel:
		p.serveConnect(w, c, target)
	default:
		p.relay(w, r, c, target)
	}
}

func (p *proxy) serveConnect(w http.ResponseWriter, c *client, target hostrule.Target) {
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // it has that many
	c.unread = bytes.Clone(early)
	// Returning frees the buffers of package http.
	go p.tunnel(c, target, func(err error) []byte {
		if err == nil {
			return []byte("HTTP/1.1 200 OK\r\n\r\n")
		}
		status, body := failure(target, err)
		return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
			status, http.StatusText(status), len(body)+1, body)
	})
}

func (p *proxy) relay(w http.ResponseWriter, r *http.Request, c *client, target hostrule.Target) {
	way, err := p.gate.admit(c.ctx, "http", target)
	relay := p.direct
	if way.upstream != nil {
		relay = p.chained
		if strings.EqualFold(r.Method, http.MethodTrace) {
			err = cmp.Or(err, errors.New("TRACE would show the password of the host's proxy"))
		}
	}
	if err != nil {
		p.fail(w, target, err)
		return
	}
	c.settled.Store(true)
	// Neither guess a type, nor hold an answer back until the request's body has been read.
	w.Header()["Content-Type"] = nil
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 always can
	// The request's own context would end at a half-close.
	ctx, cancel := context.WithCancel(context.WithValue(context.WithoutCancel(r.Context()), wayKey{}, way))
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	relay.ServeHTTP(w, r.WithContext(ctx))
}
