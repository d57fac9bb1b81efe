//go:build linux

package integration

import (
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
)

// site DIR COMMAND... serves a directory as example.com and its subdomains, on port
// 443 of the loopback, while a command runs. The certificate is DIR/ca.pem. It is
// meant for a network namespace of the test's own.
func probeSite(args []string) error {
	git, err := exec.LookPath("git")
	listener, listenErr := net.Listen("tcp", "127.0.0.1:443")
	if err = errors.Join(err, listenErr); err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(args[0])))
	routes.Handle("/git/", &cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + args[0], "GIT_HTTP_EXPORT_ALL=1"}})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: routes}}
	server.StartTLS()
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(args[0]+"/ca.pem", ca, 0o644); err != nil {
		return err
	}
	return runWith("CA="+args[0]+"/ca.pem", args[1:])
}

// echo ADDRESS COMMAND... answers each client in capitals, but only after its
// half-close, while a command runs. That finds the port in $PORT.
func probeEcho(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			text, _ := io.ReadAll(conn)
			_, _ = io.WriteString(conn, strings.ToUpper(string(text))) // the client misses it
			conn.Close()
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return runWith("PORT="+port, args[1:])
}

// ask ADDRESS TEXT sends a line, closes its half, and prints the answer.
func probeAsk(args []string) error {
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.WriteString(conn, args[1]+"\n")
	if err = errors.Join(err, conn.(*net.TCPConn).CloseWrite()); err == nil {
		_, err = io.Copy(os.Stdout, conn)
	}
	return err
}
