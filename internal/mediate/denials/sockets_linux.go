package denials

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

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
	// hostPorts are those that the host listened on at hostPortsRead.
	hostPorts     map[uint16]bool
	hostPortsRead time.Time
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

// checkPort is for a direct connection. The program ignores the proxy, so --allow-host would not help it.
func (w *watcher) checkPort(to netip.AddrPort) {
	const dns = 53
	routes := w.plan.Routes
	port := to.Port()
	switch {
	case port == 0:
		// The C library asks for the route to each address that it sorts.
	case w.Listens != nil && w.Listens(to):
		// It reaches a server in the sandbox.
	case !to.Addr().IsLoopback() && !to.Addr().IsUnspecified():
		w.record(report.Connect, to.String(), "--net", "host")
	case port == routes.ProxyPort, routes.Forward[port] != nil:
	case port == dns:
		w.record(report.Connect, to.String(), "--net", "host")
	case !w.hostListens(port), w.HasNamespaces && listeningPorts(w.call.ProcPath("net"))[port]:
		// It would fail on the host too, or it reaches a server in the sandbox.
	case routes.Hosts.Decide(hostrule.Target{Host: hostrule.Host{Addr: to.Addr()}, Port: port}) == hostrule.Denied:
		w.record(report.Connect, to.String())
	default:
		w.record(report.Connect, to.String(), "--forward", strconv.Itoa(int(port)))
	}
}

func (w *watcher) hostListens(port uint16) bool {
	// The kernel takes milliseconds to print its table, and a test suite connects often.
	if time.Since(w.hostPortsRead) > 500*time.Millisecond {
		w.hostPorts = listeningPorts("/proc/self/net")
		w.hostPortsRead = time.Now()
	}
	return w.hostPorts[port]
}

// listeningPorts returns the TCP ports that are listened on, according to a directory such as /proc/self/net.
func listeningPorts(dir string) map[uint16]bool {
	const listening = "0A"
	ports := map[uint16]bool{}
	for _, name := range []string{"/tcp", "/tcp6"} {
		table, err := os.Open(dir + name)
		if err != nil {
			continue // A host may lack IPv6.
		}
		lines := bufio.NewScanner(table)
		lines.Scan() // The first line is the heading.
		for lines.Scan() {
			var slot, local, remote, state string
			if _, err := fmt.Sscan(lines.Text(), &slot, &local, &remote, &state); err != nil || state != listening {
				break // Listening sockets come first.
			}
			_, digits, _ := strings.Cut(local, ":")
			port, _ := strconv.ParseUint(digits, 16, 16)
			ports[uint16(port)] = true
		}
		table.Close()
	}
	return ports
}
