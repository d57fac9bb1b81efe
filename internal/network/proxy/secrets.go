package proxy

import (
	"compress/gzip"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/network/secret"
)

// secretsOf returns the names of a target's secrets, and of those among them that may travel in clear.
func (g *Gate) secretsOf(t hostrule.Target) (names, inClear []string) {
	for _, rule := range g.rules.Load().Requests.Secrets {
		if !rule.Host.Covers(t) {
			continue
		}
		names = append(names, rule.Name)
		if rule.MayBeInClear() {
			inClear = append(inClear, rule.Name)
		}
	}
	return names, inClear
}

// admitsLogin reports whether a client with this Proxy-Authorization may reach t.
func (p *Proxy) admitsLogin(t hostrule.Target, authorization string) bool {
	if p.Login == "" {
		return true
	}
	names, _ := p.gate.secretsOf(t)
	// A proxy that reaches every host must not serve those whom a firewall keeps from some.
	return len(names) == 0 && !p.gate.Rules().AllowsAll || p.isLogin(authorization)
}

func (p *Proxy) isLogin(authorization string) bool {
	want := "Basic " + base64.StdEncoding.EncodeToString([]byte(p.Login))
	return p.Login == "" || subtle.ConstantTimeCompare([]byte(authorization), []byte(want)) == 1
}

// reveal gives r the secrets whose stand-ins it has, and returns their names. It sets what the route needs for that.
func (g *Gate) reveal(r *http.Request, route *route) (names []string, err error) {
	known, inClear := g.secretsOf(route.Target)
	if len(known) == 0 {
		return nil, nil
	}
	isOthers := func(s secret.Secret) bool { return !slices.Contains(known, s.Name) }
	names, route.echoes = slices.DeleteFunc(slices.Clone(g.Secrets.All()), isOthers).Reveal(r.Header)
	logins, err := g.useAccounts(r, route, known)
	if err != nil {
		return nil, err
	}
	names = append(names, logins...)
	if len(names) > 0 && r.URL.Scheme != "https" {
		needsTLS := func(name string) bool { return !slices.Contains(inClear, name) }
		if route.upstream != nil || slices.ContainsFunc(names, needsTLS) {
			return nil, g.refuse(Refusal{Target: route.Target, reason: keyInClear})
		}
		route.privateOnly = true
	}
	// An echo can be found only in an answer that cordon can read.
	encoding := "identity"
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") && r.Header["Range"] == nil {
		encoding = "gzip"
	}
	r.Header.Set("Accept-Encoding", encoding)
	r.Header.Del("Sec-WebSocket-Extensions")
	return names, nil
}

// hideEchoes has an answer's body show stand-ins.
func hideEchoes(r *http.Response, echoes secret.Set) error {
	if conn, isUpgraded := r.Body.(io.ReadWriteCloser); isUpgraded {
		echoes.HideInHeader(r.Header)
		r.Body = struct {
			io.Reader
			io.WriteCloser
		}{echoes.HideInStream(conn), conn}
		return nil
	}
	var body io.Reader = r.Body
	switch encoding := strings.ToLower(strings.Join(r.Header["Content-Encoding"], ",")); {
	case encoding == "", encoding == "identity", r.ContentLength == 0, r.Request.Method == http.MethodHead:
	case encoding == "gzip" && r.StatusCode != http.StatusPartialContent:
		body = gunzip(body)
		r.Header.Del("Content-Encoding")
		r.Header.Del("Content-Length")
		r.ContentLength = -1
	default:
		return fmt.Errorf("its answer has the encoding %.20q, in which cordon cannot look for a secret", encoding)
	}
	r.Body = readCloser{Reader: echoes.HideInStream(body), Closer: r.Body}
	return nil
}

// gunzip reads nothing before its own first read, so that the answer's header need not wait for the body.
func gunzip(compressed io.Reader) io.Reader {
	start := sync.OnceValues(func() (*gzip.Reader, error) { return gzip.NewReader(compressed) })
	return readerFunc(func(p []byte) (int, error) {
		reader, err := start()
		if err != nil {
			return 0, err
		}
		return reader.Read(p)
	})
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

// A hidingWriter shows stand-ins in each header that it writes, those of interim answers included.
type hidingWriter struct {
	http.ResponseWriter
	echoes secret.Set
}

func (w hidingWriter) WriteHeader(status int) {
	w.echoes.HideInHeader(w.Header())
	w.ResponseWriter.WriteHeader(status)
}

func (w hidingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// hideInError is for an error that may quote what a server sent.
func hideInError(err error, echoes secret.Set) error {
	if text := echoes.Hide(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}
