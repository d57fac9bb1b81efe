package router

import (
	"net"
	"time"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// OpenPages has open called with each page that a command wants opened. It must precede Serve.
func (r *Router) OpenPages(open func(address string) error) { r.proxy.OpenPage = open }

// PublishFor shows a port of the sandbox on the host's loopback, for a while. Any goroutine may call it.
func (r *Router) PublishFor(number uint16, duration time.Duration) error {
	if r.inside.IsHosts() {
		return nil
	}
	var opened ports
	err := opened.addLocalhost(number, listenOnHost, func(l net.Listener) {
		r.inward.Publish(l, r.inside.Dial, withPort(hostrule.Loopback(), number))
		time.AfterFunc(duration, func() { l.Close() })
	})
	for _, p := range opened {
		if err == nil {
			p.serve(p.listener)
		} else {
			p.listener.Close()
		}
	}
	return err
}
