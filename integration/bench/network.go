//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// clientArgument makes this program a client, which runs one trial for each line that it reads.
	clientArgument = "network-client"
	downloadSize   = 1 << 30
	crowd          = 1000
)

// network times one client outside a sandbox and inside, against a server on the loopback.
func network(b *bench) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go http.Serve(listener, newOrigin()) //nolint:errcheck // It ends with the listener.
	address := listener.Addr().String()
	self, err := b.copyOfSelf()
	if err != nil {
		return err
	}
	client := []string{self, clientArgument, address}
	outside, stopOutside, err := b.startClient(client)
	if err != nil {
		return err
	}
	defer stopOutside()
	inside, stopInside, err := b.startClient(append([]string{b.cordon, "--allow-host", address, "--"}, client...))
	if err != nil {
		return err
	}
	defer stopInside()

	ways := []way{
		{name: "direct", mode: "plain", ask: outside},
		{name: "CONNECT", mode: "tunnel", ask: inside},
		{name: "HTTP proxy", mode: "proxy", ask: inside},
		{name: "--forward", mode: "plain", ask: inside},
	}
	err = errors.Join(
		compare("Downloading 1 GiB", "large", max(b.rounds/20, 1), ways, showSpeed),
		compare("A new connection and a small answer", "small", 5*b.rounds, ways, showDelay),
		compare("1,000 connections open at once", "crowd", 1, ways, func(took, _ time.Duration) string {
			return fmt.Sprintf("%6.0f ms   none lost", took.Seconds()*1000)
		}),
	)
	return errors.Join(err, b.race("Starting `true` with the proxy", b.rounds,
		b.plain("without", b.cordon, "--", "true"),
		b.plain("--allow-host", b.cordon, "--allow-host", "example.com", "--", "true")))
}

func showSpeed(took, direct time.Duration) string {
	return fmt.Sprintf("%5.0f MiB/s   %.0f%% of direct", (downloadSize>>20)/took.Seconds(),
		100*direct.Seconds()/took.Seconds())
}

func showDelay(took, direct time.Duration) string {
	return fmt.Sprintf("%6.2f ms   %+.2f ms", took.Seconds()*1000, (took-direct).Seconds()*1000)
}

// newOrigin answers a crowd only once all of it has arrived.
func newOrigin() http.Handler {
	chunk := make([]byte, 1<<20)
	routes := http.NewServeMux()
	routes.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(downloadSize))
		for range downloadSize / len(chunk) {
			_, _ = w.Write(chunk) // the client counts
		}
	})
	routes.HandleFunc("/small", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	var mu sync.Mutex
	arrived, full := 0, make(chan struct{})
	routes.HandleFunc("/crowd", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		gate := full
		arrived++
		if arrived == crowd {
			close(full)
			arrived = 0
			full = make(chan struct{})
		}
		mu.Unlock()
		<-gate
		fmt.Fprint(w, "ok")
	})
	return routes
}

type asker func(line string) (time.Duration, error)

// A way is a client, and how it is to reach the server.
type way struct {
	name, mode string
	ask        asker
}

func (b *bench) startClient(args []string) (ask asker, stop func(), err error) {
	cmd := b.command(args...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, nil, err
	}
	ask = func(line string) (took time.Duration, err error) {
		fmt.Fprintln(in, line)
		_, err = fmt.Fscanln(out, &took)
		return took, err
	}
	return ask, func() { _ = errors.Join(in.Close(), cmd.Wait()) }, nil
}

func compare(title, trial string, rounds int, ways []way, show func(took, direct time.Duration) string) error {
	times := make([][]time.Duration, len(ways))
	for range rounds {
		for i, w := range ways {
			took, err := w.ask(w.mode + " " + trial)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", title, w.name, err)
			}
			times[i] = append(times[i], took)
		}
	}
	fmt.Printf("%s, median of %d interleaved rounds\n", title, rounds)
	for i, w := range ways {
		slices.Sort(times[i])
		fmt.Printf("%-28s %s\n", w.name, show(times[i][rounds/2], times[0][rounds/2]))
	}
	fmt.Println()
	return nil
}

func runClient(address string) error {
	if address == ownServer {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		go http.Serve(listener, newOrigin()) //nolint:errcheck // It ends with the process.
		address = listener.Addr().String()
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		mode, trial, _ := strings.Cut(lines.Text(), " ")
		errs, buffer := make([]error, 1), 64
		switch trial {
		case "crowd":
			errs = make([]error, crowd)
		case "large":
			buffer = 128 << 10
		}
		began := time.Now()
		var all sync.WaitGroup
		for i := range errs {
			all.Go(func() { errs[i] = fetch(mode, address, trial, make([]byte, buffer)) })
		}
		all.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		fmt.Println(int64(time.Since(began)))
	}
	return nil
}

func fetch(mode, address, path string, buffer []byte) error {
	if keptClients[mode] != nil {
		return fetchWithKey(mode, address, path, buffer)
	}
	next, target := address, "/"+path
	if mode != "plain" {
		next = strings.TrimPrefix(os.Getenv("HTTP_PROXY"), "http://")
	}
	conn, err := net.Dial("tcp", next)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute)) // a new connection takes one
	reader := bufio.NewReader(conn)
	exchange := func(method, target string) (*http.Response, error) {
		fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", method, target, address)
		response, err := http.ReadResponse(reader, nil)
		if err == nil && response.StatusCode != http.StatusOK {
			err = errors.New(response.Status)
		}
		return response, err
	}
	switch mode {
	case "tunnel":
		if _, err := exchange(http.MethodConnect, address); err != nil {
			return err
		}
	case "proxy":
		target = "http://" + address + target
	}
	response, err := exchange(http.MethodGet, target)
	for err == nil {
		_, err = response.Body.Read(buffer)
	}
	if errors.Is(err, io.EOF) && response != nil {
		return nil
	}
	return err
}
