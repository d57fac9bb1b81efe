package proxy

import (
	"cmp"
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
