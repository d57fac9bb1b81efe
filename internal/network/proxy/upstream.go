package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

var upstreamPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

// upstreamFrom reads the usual variables. No error repeats a value, which may hold a password.
func upstreamFrom(getenv func(string) string) (func(string, hostrule.Target) *url.URL, error) {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToUpper(name))) }
	config := httpproxy.Config{NoProxy: either("no_proxy")}
	for name, setting := range map[string]*string{"http_proxy": &config.HTTPProxy, "https_proxy": &config.HTTPSProxy} {
		if either(name) == "" {
			name = "all_proxy"
		}
		*setting = either(name)
		if *setting == "" {
			continue
		}
		if !strings.Contains(*setting, "://") {
			*setting = "http://" + *setting
		}
		// GNOME writes socks:// for SOCKS5.
		if rest, found := strings.CutPrefix(*setting, "socks://"); found {
			*setting = "socks5://" + rest
		}
		if !isProxyURL(*setting) {
			return nil, fmt.Errorf("the host's %s is not a URL such as http://proxy.example.com:3128, "+
				"with http, https or socks5 and any password percent-encoded; mend or unset it", name)
		}
	}
	choose := config.ProxyFunc()
	return func(scheme string, t hostrule.Target) *url.URL {
		upstream, _ := choose(&url.URL{Scheme: scheme, Host: t.String()}) // It fails only in a CGI script.
		return upstream
	}, nil
}

func isProxyURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Hostname() != "" && upstreamPorts[u.Scheme] != "" &&
		strings.Trim(u.Path, "/") == "" && u.RawQuery == "" && u.Fragment == ""
}

// dialThrough has another proxy connect to t.
func dialThrough(ctx context.Context, upstream *url.URL, t hostrule.Target) (conn net.Conn, err error) {
	address := net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), upstreamPorts[upstream.Scheme]))
	if upstream.Scheme == "https" {
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", address)
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, fmt.Errorf("the host's proxy: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if strings.HasPrefix(upstream.Scheme, "socks") {
		err = requestSOCKS(conn, upstream, t)
	} else {
		_, err = requestTunnel(conn, upstream.User, t)
	}
	if !stop() || err != nil {
		conn.Close()
		return nil, fmt.Errorf("the host's proxy: %w", cmp.Or(ctx.Err(), err))
	}
	return conn, nil
}

// dialled hands the SOCKS library a connection that exists.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func requestSOCKS(conn net.Conn, upstream *url.URL, t hostrule.Target) error {
	dialer, err := socks.FromURL(upstream, dialled{conn})
	if err != nil {
		return err
	}
	_, err = dialer.Dial("tcp", t.String())
	return err
}

// requestTunnel sends CONNECT. With an error it may return the start of the
// refusal's body.
func requestTunnel(conn net.Conn, user *url.Userinfo, t hostrule.Target) (body string, err error) {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: t.String()},
		Host:   t.String(),
		Header: http.Header{},
	}
	if user != nil {
		password, _ := user.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	if err := request.Write(conn); err != nil {
		return "", err
	}
	answer := io.LimitReader(byteByByte{conn}, int64(DefaultLimits.HeaderBytes))
	response, err := http.ReadResponse(bufio.NewReader(answer), request)
	if err != nil {
		return "", errors.New("it gave no HTTP answer")
	}
	if response.StatusCode/100 == 2 {
		return "", nil // The body is the tunnel.
	}
	if response.ContentLength > 0 {
		text, _ := io.ReadAll(response.Body) // The status says enough.
		body = string(text)
	}
	return body, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// byteByByte keeps a buffer from reading past a header, into the tunnel.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1)]) }
