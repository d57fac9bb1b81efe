package proxy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/notice"
)

// bodyPrefix starts each body that the proxy writes itself.
const bodyPrefix = "cordon: "

// handoff is a listener whose connections were accepted elsewhere.
type handoff struct {
	conns chan net.Conn
	ctx   context.Context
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
func (h handoff) Addr() net.Addr { return &net.TCPAddr{} }

type (
	clientKey struct{}
	routeKey  struct{}
)

func routeOf(ctx context.Context) route { return ctx.Value(routeKey{}).(route) }

func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// startHTTP starts the proxy's own HTTP server, and returns the channel that it takes clients from.
func (p *Proxy) startHTTP() chan<- net.Conn {
	return p.startServer(&http.Server{
		Handler: http.HandlerFunc(p.serveHTTP),
		// Between requests, a connection may give way to a new one.
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				conn.(*client).admitted.Store(false)
			}
		},
	})
}

// startServer serves the clients, or the TLS connections over clients, that are sent to the channel.
func (p *Proxy) startServer(server *http.Server) chan<- net.Conn {
	server.MaxHeaderBytes = p.limits.HeaderBytes
	server.ReadHeaderTimeout = p.limits.Handshake
	server.ErrorLog = log.New(io.Discard, "", 0)
	server.ConnContext = func(_ context.Context, conn net.Conn) context.Context {
		if secure, ok := conn.(*tls.Conn); ok {
			conn = secure.NetConn().(*batchingConn).client
		}
		// Only under a server does ReverseProxy break off an answer whose source broke off.
		ctx := context.WithValue(conn.(*client).ctx, http.ServerContextKey, server)
		return context.WithValue(ctx, clientKey{}, conn)
	}
	listener := handoff{conns: make(chan net.Conn), ctx: p.ctx}
	go server.Serve(listener) //nolint:errcheck // It returns when the Server is closed.
	return listener.conns
}

func (p *Proxy) fail(w http.ResponseWriter, t hostrule.Target, err error) {
	p.noteFailure(t.String(), err)
	status, body := failure(t, err)
	w.Header().Set("Connection", "close") // The request's body may be half read.
	http.Error(w, body, status)
}

func failure(t hostrule.Target, err error) (status int, body string) {
	if refusal, refused := errors.AsType[Refusal](err); refused {
		return http.StatusForbidden, bodyPrefix + refusal.Error()
	}
	return http.StatusBadGateway, bodyPrefix + notice.HostUnreachable(t.String(), err).Text
}

func (p *Proxy) serveHTTP(w http.ResponseWriter, r *http.Request) {
	c := clientOf(r.Context())
	isTunnel := r.Method == http.MethodConnect
	port := r.URL.Port()
	if !isTunnel {
		port = cmp.Or(port, "80")
	}
	target, err := hostrule.ParseTarget(r.URL.Hostname(), port)
	switch {
	case !isTunnel && r.URL.Scheme != "http":
		http.Error(w, bodyPrefix+"this is a proxy: it takes an http:// URL, or CONNECT for all else",
			http.StatusBadRequest)
	case err != nil:
		http.Error(w, bodyPrefix+err.Error(), http.StatusBadRequest)
	case !p.admitsLogin(target, r.Header.Get("Proxy-Authorization")):
		w.Header().Set("Proxy-Authenticate", `Basic realm="cordon"`)
		http.Error(w, bodyPrefix+"this host needs the login in $HTTPS_PROXY", http.StatusProxyAuthRequired)
	case isTunnel:
		p.serveConnect(w, c, target)
	default:
		// The request's own context would end at a half-close.
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		defer context.AfterFunc(c.ctx, cancel)()
		defer context.AfterFunc(r.Context(), func() {
			c.mayBeGone.Store(true)
			c.touch()
		})()
		p.relay(ctx, w, r, target)
	}
}

func (p *Proxy) serveConnect(w http.ResponseWriter, c *client, target hostrule.Target) {
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // It has that many.
	c.unread = bytes.Clone(early)
	// Returning frees the buffers of package http.
	go p.tunnel(c, target, func(err error) []byte {
		if err == nil {
			return []byte("HTTP/1.1 200 OK\r\n\r\n")
		}
		status, body := failure(target, err)
		return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\n"+
			"Content-Length: %d\r\nConnection: close\r\n\r\n%s\n",
			status, http.StatusText(status), len(body)+1, body)
	})
}
