//go:build linux

package integration

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// api ADDRESS DIR COMMAND... serves a directory over TLS while a command runs, with git's repositories under /git/.
// Those but "public", and each path with "private" in it, take the key in DIR/key. DIR/log gets a line a request.
// The command finds the address in $ADDRESS, and trusts the certificate, which is also for *.example.com.
func probeAPI(args []string) error {
	dir := args[1]
	git, gitErr := exec.LookPath("git")
	key, keyErr := os.ReadFile(filepath.Join(dir, "key"))
	requests, logErr := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	listener, err := net.Listen("tcp", args[0])
	if err = errors.Join(gitErr, keyErr, logErr, err); err != nil {
		return err
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
	handle := func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		hasKey := strings.HasSuffix(r.Header.Get("Authorization")+password, strings.TrimSpace(string(key)))
		login := map[bool]string{true: "key", false: "none"}[hasKey]
		fmt.Fprintln(requests, r.Proto, r.Method, r.URL.EscapedPath(), login)
		isGit := strings.HasPrefix(r.URL.Path, "/git/")
		isPrivate := isGit && !strings.Contains(r.URL.Path, "public") || strings.Contains(r.URL.Path, "private")
		switch {
		case isPrivate && !hasKey:
			w.Header().Set("WWW-Authenticate", `Basic realm="api"`)
			w.WriteHeader(http.StatusUnauthorized)
		case isGit:
			// CGI takes no chunks.
			body, _ := io.ReadAll(r.Body)
			r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
			backend.ServeHTTP(w, r)
		default:
			http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
		}
	}
	server := &httptest.Server{
		Listener: listener, TLS: &tls.Config{NextProtos: []string{"h2", "http/1.1"}},
		Config: &http.Server{Handler: http.HandlerFunc(handle), ErrorLog: log.New(io.Discard, "", 0)},
	}
	server.StartTLS()
	defer server.Close()
	ca := filepath.Join(dir, "ca.pem")
	block := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}
	err = errors.Join(os.WriteFile(ca, pem.EncodeToMemory(block), 0o644), os.Setenv("SSL_CERT_FILE", ca))
	if err != nil {
		return err
	}
	return runWith("ADDRESS="+listener.Addr().String(), args[2:])
}
