package denials

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/tcptable"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/report"
)

// maxBound limits how many names of the sandbox's own sockets are remembered.
const maxBound = 10000

// sockets is what a watcher remembers between calls about sockets.
type sockets struct {
	// bound has the names of the Unix sockets that the sandbox has bound.
	bound map[string]bool
	// hostPorts are those that the host listened on at portsRead, and ownPorts some that the sandbox has since.
	hostPorts, ownPorts map[uint16]bool
	portsRead           time.Time
}

// An address is a socket address. At most one field is set.
type address struct {
	// name is a Unix socket's path, or its abstract name after an @.
	name string
	port netip.AddrPort
}

// readAddress reads a struct sockaddr from the calling process.
func (w *watcher) readAddress(pointer, size uint64) address {
	var a address
	raw := w.read(pointer, int(min(uint32(size), unix.SizeofSockaddrAny)))
	if len(raw) < 3 {
		return a
	}
	family, rest := binary.NativeEndian.Uint16(raw), raw[2:]
	switch {
	case family == unix.AF_UNIX && rest[0] == 0:
		a.name = strings.ReplaceAll(string(rest), "\x00", "@")
	case family == unix.AF_UNIX:
		name, _, _ := bytes.Cut(rest, []byte{0})
		a.name = w.resolve(unix.AT_FDCWD, string(name), true).path
	case family == unix.AF_INET && len(rest) >= 6:
		a.port = netip.AddrPortFrom(netip.AddrFrom4([4]byte(rest[2:])), binary.BigEndian.Uint16(rest))
	case family == unix.AF_INET6 && len(rest) >= 22:
		a.port = netip.AddrPortFrom(netip.AddrFrom16([16]byte(rest[6:])).Unmap(), binary.BigEndian.Uint16(rest))
	}
	return a
}

func (w *watcher) checkBind(a address) {
	if a.name == "" {
		return
	}
	if w.bound == nil {
		w.bound = map[string]bool{}
	}
	if len(w.bound) < maxBound {
		w.bound[a.name] = true
	}
	if a.name[0] == '/' {
		w.checkCreate(w.resolve(unix.AT_FDCWD, a.name, false))
	}
}

func (w *watcher) checkConnect(a address) {
	switch {
	case a.port.IsValid() && !w.plan.HostNetwork:
		w.checkPort(a.port)
	case a.name == "", w.bound[a.name]:
	case a.name[0] == '/':
		w.checkSocketPath(a.name)
	case !w.plan.HostNetwork || w.plan.LandlockABI >= landlock.ABIScopes:
		// An abstract socket is out of reach, which is a denial if the host has one of that name.
		table, _ := os.ReadFile("/proc/self/net/unix")
		if bytes.Contains(table, []byte(" "+a.name+"\n")) {
			w.record(report.Connect, a.name)
		}
	}
}

func (w *watcher) checkSocketPath(path string) {
	rule := w.plan.Rules.At(path)
	hidden := rule.Access == plan.Deny || rule.Access == plan.Private
	// Where Landlock does not cover sockets, one that was bound after the start can be reached.
	reachable := rule.Kind == plan.KindSocket ||
		w.HasNamespaces && w.plan.LandlockABI < landlock.ABIUnixPaths && !hidden
	info := hostInfo(path)
	switch {
	case reachable, info == nil, info.Mode()&fs.ModeSocket == 0, !hostAllows(path, unix.W_OK):
	case path == os.Getenv("SSH_AUTH_SOCK"):
		w.record(report.Connect, path, "--allow-ssh-agent")
	case w.grantFlag("--read", path) == nil:
		w.record(report.Connect, path)
	default:
		w.record(report.Connect, path, "--allow-socket", path)
	}
}

// checkConnectByTCP is all of checkConnect that is done unasked. Programs try Unix sockets, and ask for routes
// by UDP, that they do not need.
func (w *watcher) checkConnectByTCP() {
	if a := w.readAddress(w.call.Args[1], w.call.Args[2]); a.port.IsValid() && !w.plan.HostNetwork {
		w.checkPort(a.port)
	}
}

// isTCP reports whether the current call's first argument is such a socket.
func (w *watcher) isTCP() bool {
	var name [16]byte
	socket := w.call.ProcPath(fmt.Sprintf("fd/%d", int32(w.call.Args[0])))
	n, err := unix.Getxattr(socket, "system.sockprotoname", name[:])
	return err == nil && bytes.Contains(name[:n], []byte("TCP"))
}

// checkPort is for a connection that goes past the proxy.
func (w *watcher) checkPort(to netip.AddrPort) {
	const dns = 53
	isLocal := to.Addr().IsLoopback() || to.Addr().IsUnspecified()
	switch {
	case to.Port() == 0:
		// The C library asks for the route to each address that it sorts.
	case w.Listens != nil && w.Listens(to):
		w.recorder.Connected(to.Port())
	case isLocal && to.Port() != dns:
		w.checkLoopback(to)
	case !isLocal && w.Target != nil && w.isTCP():
		if target, denied := w.Target(to); denied {
			w.record(report.Connect, target.String())
		} else if !w.Serves(to) {
			w.record(report.Connect, target.String(), "--allow-host", target.Pattern())
		}
	case w.seesAll && !w.Serves(to):
		w.record(report.Connect, to.String(), "--net", "host")
	}
}

func (w *watcher) checkLoopback(to netip.AddrPort) {
	routes := w.plan.Routes
	port := to.Port()
	switch {
	case port == routes.ProxyPort, routes.Forward[port] != nil, w.Serves(to), !w.isTCP():
	case !w.hostListens(port), w.sandboxListens(port):
		// It would fail on the host too, or it reaches a server in the sandbox.
		w.recorder.Connected(port)
	case slices.Contains(routes.Published(), port):
		// What listens on the host may be cordon, for a server that is yet to start.
	case routes.Hosts.Decide(hostrule.Target{Host: hostrule.Host{Addr: to.Addr()}, Port: port}) == hostrule.Denied:
		w.record(report.Connect, to.String())
	default:
		w.record(report.Connect, to.String(), "--forward", strconv.Itoa(int(port)))
	}
}

func (w *watcher) hostListens(port uint16) bool {
	// A test suite connects often.
	if time.Since(w.portsRead) > 500*time.Millisecond {
		w.hostPorts, w.ownPorts = portsOf(tcptable.Own()), nil
		w.portsRead = time.Now()
	}
	return w.hostPorts[port]
}

func (w *watcher) sandboxListens(port uint16) bool {
	if w.HasNamespaces && !w.ownPorts[port] {
		w.ownPorts = portsOf(tcptable.InProc(w.call.ProcPath("net")))
	}
	return w.ownPorts[port]
}

func portsOf(addresses []netip.AddrPort) map[uint16]bool {
	ports := map[uint16]bool{}
	for _, at := range addresses {
		ports[at.Port()] = true
	}
	return ports
}
