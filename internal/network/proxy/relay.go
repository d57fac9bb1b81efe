package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

func (p *proxy) newRelay(transport *http.Transport) *httputil.ReverseProxy {
	transport.DisableCompression = true
	transport.MaxResponseHeaderBytes = int64(8 * p.limits.HeaderBytes)
	transport.MaxIdleConns = 64
	transport.MaxIdleConnsPerHost = 16
	transport.IdleConnTimeout = 30 * time.Second
	context.AfterFunc(p.ctx, transport.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		Rewrite:       rewrite,
		BufferPool:    &p.buffers,
		// An upstream proxy's 407 page may quote the request, with the password.
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode == http.StatusProxyAuthRequired && routeOf(r.Request.Context()).upstream != nil {
				return errors.New("the host's proxy: it answered 407 Proxy Authentication Required")
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			p.fail(w, routeOf(r.Context()).Target, err)
		},
	}
}

// rewrite undoes the changes that ReverseProxy makes to a request, which suit only a reverse proxy.
func rewrite(r *httputil.ProxyRequest) {
	route := routeOf(r.In.Context())
	out := r.Out.URL
	out.Host = route.String()
	out.RawQuery = r.In.URL.RawQuery
	origin := ""
	if route.upstream != nil {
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

func (p *proxy) relay(w http.ResponseWriter, r *http.Request, c *client, target hostrule.Target) {
	route, err := p.gate.admit(c.ctx, "http", target)
	if err != nil {
		p.fail(w, target, err)
		return
	}
	relay := p.direct
	if route.upstream != nil {
		if strings.EqualFold(r.Method, http.MethodTrace) {
			p.fail(w, target, errors.New("TRACE would show the password of the host's proxy"))
			return
		}
		relay = p.chained
	}
	c.admitted.Store(true)
	// Neither guess a type, nor hold an answer back until the request's body has been read.
	w.Header()["Content-Type"] = nil
	_ = http.NewResponseController(w).EnableFullDuplex() // It cannot fail under HTTP/1.
	// The request's own context would end at a half-close.
	ctx, cancel := context.WithCancel(context.WithValue(context.WithoutCancel(r.Context()), routeKey{}, route))
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	relay.ServeHTTP(w, r.WithContext(ctx))
}
