//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"
)

// ownServer, in place of an address, has a client start a server in its own process.
const ownServer = "own"

// loopback times a client and its server, both outside a sandbox or both inside.
func loopback(b *bench) error {
	self, err := b.copyOfSelf()
	if err != nil {
		return err
	}
	var ways []way
	for _, backend := range []string{"", "container", "landlock"} {
		name, args := "outside", []string{self, clientArgument, ownServer}
		if backend != "" {
			name, args = backend, append([]string{b.cordon, "--quiet", "--backend", backend, "--"}, args...)
		}
		ask, stop, err := b.startClient(args)
		if err != nil {
			return err
		}
		defer stop()
		ways = append(ways, way{name: name, mode: "plain", ask: ask})
	}
	show := func(took, outside time.Duration) string {
		return fmt.Sprintf("%8.2f ms   %.2f times outside", took.Seconds()*1000, took.Seconds()/outside.Seconds())
	}
	return errors.Join(
		compare("Downloading 1 GiB on the loopback", "large", max(b.rounds/10, 1), ways, show),
		compare("A new connection on the loopback, and a small answer", "small", 5*b.rounds, ways, show))
}
