package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// relays carry requests to their hosts. Each has connections of its own, and is made when it is first needed.
type relays struct {
	// direct and chained carry plain requests, without and with an upstream proxy. private carries those with a secret.
	direct, chained, private func() *httputil.ReverseProxy
	// http1 and http2 carry the requests that came through TLS, in the version that the client chose.
	http1, http2 func() *httputil.ReverseProxy
}

func (p *Proxy) newRelays() relays {
	lazily := func(newTransport func() *http.Transport) func() *httputil.ReverseProxy {
		return sync.OnceValue(func() *httputil.ReverseProxy { return p.newRelay(newTransport()) })
	}
	plain := func() *http.Transport { return &http.Transport{DialContext: p.dialRoute} }
	upstream := func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).upstream, nil }
	return relays{
		direct:  lazily(plain),
		private: lazily(plain),
		chained: lazily(func() *http.Transport {
			return &http.Transport{
				DialContext:         (&net.Dialer{Timeout: p.limits.Dial}).DialContext,
				TLSHandshakeTimeout: p.limits.Dial,
				Proxy:               upstream,
			}
		}),
		http1: lazily(func() *http.Transport { return p.newTLSTransport(false) }),
		http2: lazily(func() *http.Transport { return p.newTLSTransport(true) }),
	}
}

func (rs relays) choose(r *http.Request, route route) *httputil.ReverseProxy {
	switch {
	case r.URL.Scheme == "https" && r.ProtoMajor == 2:
		return rs.http2()
	case r.URL.Scheme == "https":
		return rs.http1()
	case route.upstream != nil:
		return rs.chained()
	case route.privateOnly:
		return rs.private()
	default:
		return rs.direct()
	}
}

func (p *Proxy) newRelay(transport *http.Transport) *httputil.ReverseProxy {
	transport.DisableCompression = true
	transport.MaxResponseHeaderBytes = int64(8 * p.limits.HeaderBytes)
	transport.MaxIdleConns = 64
	transport.MaxIdleConnsPerHost = 16
	transport.IdleConnTimeout = 30 * time.Second
	context.AfterFunc(p.ctx, transport.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Transport: transport,
		// A stream is flushed at once all the same. The delay lets a small answer leave in one piece.
		FlushInterval: time.Millisecond,
		ErrorLog:      log.New(io.Discard, "", 0),
		Rewrite:       rewrite,
		BufferPool:    &p.buffers,
		ModifyResponse: func(r *http.Response) error {
			route := routeOf(r.Request.Context())
			switch {
			case r.StatusCode == http.StatusProxyAuthRequired && route.isChained(r.Request):
				// An upstream proxy's 407 page may quote the request, with the password.
				return errors.New("the host's proxy: it answered 407 Proxy Authentication Required")
			case len(route.echoes) > 0:
				return hideEchoes(r, route.echoes)
			default:
				return nil
			}
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			route := routeOf(r.Context())
			p.fail(w, route.Target, hideInError(err, route.echoes))
		},
	}
}

// isChained reports whether an upstream proxy reads the request.
func (r route) isChained(request *http.Request) bool {
	return r.upstream != nil && request.URL.Scheme == "http"
}

// sentPath returns the path that the server gets. That is the client's own spelling wherever a URL can hold it.
func sentPath(u *url.URL) string {
	if u.RawPath != "" && !strings.HasPrefix(u.RawPath, "//") {
		return u.RawPath
	}
	return cmp.Or(u.EscapedPath(), "/")
}

// rewrite undoes the changes that ReverseProxy makes to a request, which suit only a reverse proxy.
func rewrite(r *httputil.ProxyRequest) {
	route := routeOf(r.In.Context())
	out := r.Out.URL
	out.Host = route.String()
	out.RawQuery = r.In.URL.RawQuery
	origin := ""
	if route.isChained(r.In) {
		// The next proxy goes by this, and must not read another host into an odd spelling.
		r.Out.Host = strings.TrimSuffix(out.Host, ":80")
		origin = "//" + r.Out.Host
	}
	if path := sentPath(r.In.URL); path == r.In.URL.RawPath && !strings.HasPrefix(path, "//") {
		out.Opaque = origin + path
	}
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := r.In.Header[name]; values != nil {
			r.Out.Header[name] = values
		}
	}
}

// relay checks a request, passes it on, and gives up when ctx ends.
func (p *Proxy) relay(ctx context.Context, w http.ResponseWriter, r *http.Request, target hostrule.Target) {
	route, err := p.gate.admit(ctx, r.URL.Scheme, target)
	if err == nil && route.isChained(r) && strings.EqualFold(r.Method, http.MethodTrace) {
		err = errors.New("TRACE would show the password of the host's proxy")
	}
	if err != nil {
		p.fail(w, target, err)
		return
	}
	clientOf(ctx).admitted.Store(true)
	if p.gate.opens(target) && !p.inspect(w, r, &route) {
		return
	}
	if route.isChained(r) {
		p.gate.reached(target)
	}
	// Neither guess a type, nor hold an answer back until the request's body has been read.
	w.Header()["Content-Type"] = nil
	_ = http.NewResponseController(w).EnableFullDuplex() // It cannot fail.
	if len(route.echoes) > 0 {
		w = hidingWriter{ResponseWriter: w, echoes: route.echoes}
		defer route.echoes.HideInHeader(w.Header()) // The trailers are sent from there, after the return.
	}
	p.relays.choose(r, route).ServeHTTP(w, r.WithContext(context.WithValue(ctx, routeKey{}, route)))
}

// inspect applies the rules and the secrets of an opened host, and reports whether r may go on.
func (p *Proxy) inspect(w http.ResponseWriter, r *http.Request, route *route) bool {
	if !p.judge(w, r, route.Target) {
		return false
	}
	// After another upgrade, such as h2c, the client could send requests that nothing checks.
	if upgrade := r.Header["Upgrade"]; len(upgrade) != 1 || !strings.EqualFold(upgrade[0], "websocket") {
		r.Header.Del("Upgrade")
	}
	event := requestEvent(r, route.Target)
	var err error
	if event.Secrets, err = p.gate.reveal(r, route); err != nil {
		p.fail(w, route.Target, err)
		return false
	}
	event.Allowed = true
	p.recorder.Record(event)
	return true
}
