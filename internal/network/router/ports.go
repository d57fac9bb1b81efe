package router

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/policy"
)

// maxTries bounds the search for a port that is free on both of the host's loopback addresses.
const maxTries = 20

// portTable is a Loopback that knows its listeners.
type portTable interface{ Listening() []netip.AddrPort }

func (r *Router) listenInside(at netip.AddrPort) (net.Listener, error) {
	listener, err := r.inside.Listen(at)
	if err != nil {
		return nil, err
	}
	r.own.Store(at, true)
	return ownListener{Listener: listener, forget: func() { r.own.Delete(at) }}, nil
}

// An ownListener is the Router's, inside the sandbox.
type ownListener struct {
	net.Listener
	forget func()
}

func (l ownListener) Close() error {
	l.forget()
	return l.Listener.Close()
}

func (r *Router) publish(host net.Listener, inner uint16) {
	r.inward.Publish(host, r.inside.Dial, withPort(hostrule.Loopback(), inner))
}

func (r *Router) listenAnywhere(routes plan.Routes, opened *ports) error {
	for _, inner := range routes.PublishAnywhere {
		if r.chosen[inner] != 0 {
			continue
		}
		pair, err := listenOnFreePort(routes, func(l net.Listener) {
			r.chosen[inner] = portOf(l)
			r.publish(l, inner)
		})
		if err != nil {
			return fmt.Errorf("--publish 0:%d: %w", inner, err)
		}
		*opened = append(*opened, pair...)
	}
	return nil
}

// listenOnFreePort takes none that is forwarded, since that would lead back in.
func listenOnFreePort(routes plan.Routes, serve func(net.Listener)) (ports, error) {
	for range maxTries {
		first, err := listenOnHost(netip.AddrPortFrom(hostrule.Loopback()[0], 0))
		if err != nil {
			return nil, err
		}
		pair := ports{{listener: first, serve: serve}}
		second, err := listenOnHost(netip.AddrPortFrom(hostrule.Loopback()[1], portOf(first)))
		if err == nil {
			pair = append(pair, port{listener: second, serve: serve})
		}
		if !errors.Is(err, syscall.EADDRINUSE) && routes.Forward[portOf(first)] == nil {
			return pair, nil
		}
		pair.close()
	}
	return nil, syscall.EADDRINUSE
}

func portOf(l net.Listener) uint16 { return l.Addr().(*net.TCPAddr).AddrPort().Port() }

// IsFree reports whether the host has a port to spare for publishing.
func IsFree(number uint16) bool {
	var opened ports
	err := opened.addLocalhost(number, listenOnHost, nil)
	opened.close()
	return err == nil
}

// Published lists the ports that lead in, each with the number that it has on the host.
func (r *Router) Published() []policy.Publication {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []policy.Publication
	for host, inner := range r.served.Publish {
		all = append(all, policy.Publication{Host: policy.Port(host), Inside: policy.Port(inner)})
	}
	for inner, host := range r.chosen {
		all = append(all, policy.Publication{Host: policy.Port(host), Inside: policy.Port(inner)})
	}
	slices.SortFunc(all, func(a, b policy.Publication) int {
		return cmp.Or(cmp.Compare(a.Inside, b.Inside), cmp.Compare(a.Host, b.Host))
	})
	return all
}

// Chosen returns the host's port that was picked for one of the sandbox's, or 0.
func (r *Router) Chosen(inner uint16) uint16 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.chosen[inner]
}

// Servers lists, in order, the ports on which a command listens and which can be published.
func (r *Router) Servers() (numbers []uint16) {
	table, ok := r.inside.(portTable)
	if !ok {
		return nil
	}
	for _, at := range table.Listening() {
		_, isOwn := r.own.Load(at)
		if !isOwn && (at.Addr().IsUnspecified() || slices.Contains(hostrule.Loopback(), at.Addr())) {
			numbers = append(numbers, at.Port())
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
