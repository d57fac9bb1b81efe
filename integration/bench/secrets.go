//go:build linux

package main

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// secrets times a client that keeps its connection, outside a sandbox and through TLS that the proxy opens.
func secrets(b *bench) error {
	origin := httptest.NewUnstartedServer(newOrigin())
	origin.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	origin.StartTLS()
	defer origin.Close()
	address := origin.Listener.Addr().String()
	self, err := b.copyOfSelf()
	if err != nil {
		return err
	}
	ca := filepath.Join(filepath.Dir(self), "ca.pem")
	block := &pem.Block{Type: "CERTIFICATE", Bytes: origin.Certificate().Raw}
	if err := os.WriteFile(ca, pem.EncodeToMemory(block), 0o644); err != nil {
		return err
	}
	env := []string{"env", "SSL_CERT_FILE=" + ca, "TOKEN=ghp_0123456789abcdefghijklmnopqrstuvwxyz"}
	withSecret := slices.Concat(env, []string{b.cordon, "--secret", "TOKEN@" + address, "--"})
	client := []string{self, clientArgument, address}
	outside, stopOutside, err := b.startClient(slices.Concat(env, client))
	if err != nil {
		return err
	}
	defer stopOutside()
	inside, stopInside, err := b.startClient(slices.Concat(withSecret, client))
	if err != nil {
		return err
	}
	defer stopInside()

	for _, mode := range []string{"HTTP/1.1", "HTTP/2.0"} {
		ways := []way{{name: "direct", mode: mode, ask: outside}, {name: "--secret", mode: mode, ask: inside}}
		err = errors.Join(err,
			compare("Downloading 1 GiB over TLS, in "+mode, "large", max(b.rounds/20, 1), ways, showSpeed),
			compare("A request on a kept connection, in "+mode, "small", 20*b.rounds, ways, showDelay))
	}
	return errors.Join(err, b.race("Starting `true` with a secret", b.rounds,
		b.plain("without", slices.Concat(env, []string{b.cordon, "--", "true"})...),
		b.plain("--secret", append(withSecret, "true")...)))
}

// keptClients hold one connection for each version of HTTP.
var keptClients = map[string]*http.Client{
	"HTTP/1.1": {Timeout: time.Minute, Transport: &http.Transport{Protocols: onlyHTTP1()}},
	"HTTP/2.0": {Timeout: time.Minute, Transport: &http.Transport{ForceAttemptHTTP2: true}},
}

func onlyHTTP1() *http.Protocols {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &protocols
}

func fetchWithKey(mode, address, path string, buffer []byte) error {
	request, err := http.NewRequest(http.MethodGet, "https://"+address+"/"+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
	response, err := keptClients[mode].Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Proto != mode {
		return fmt.Errorf("got %s in %s", response.Status, response.Proto)
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, buffer)
	return err
}
