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

// maxBound bounds the names of the sandbox's own sockets that are remembered.
const maxBound = 10000

type sockets struct {
	bound map[string]bool
	// hostPorts are those that the host listened on a moment ago.
	hostPorts map[uint16]bool
	listed    time.Time
}

// An address is a Unix socket's name, which starts with @ if it is abstract, or else a port's.
type address struct {
	name string
	port netip.AddrPort
}

func (w *watcher) readAddress(at, size uint64) (a address) {
	raw := w.read(at, int(min(uint32(size), unix.SizeofSockaddrAny)))
	if len(raw) < 3 {
		return a
	}
	switch family, rest := binary.NativeEndian.Uint16(raw), raw[2:]; {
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

func (w *watcher) bind(a address) {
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
		w.create(w.resolve(unix.AT_FDCWD, a.name, false))
	}
}

func (w *watcher) connect(a address) {
	switch {
	case a.port.IsValid() && !w.plan.HostNetwork:
		w.connectPort(a.port)
	case a.name == "", w.bound[a.name]:
	case a.name[0] == '/':
		w.connectPath(a.name)
	case !w.plan.HostNetwork || w.plan.LandlockABI >= landlock.ABIScopes:
		if table, _ := os.ReadFile("/proc/self/net/unix"); bytes.Contains(table, []byte(" "+a.name+"\n")) {
			w.deny(report.Connect, a.name)
		}
	}
}

func (w *watcher) connectPath(path string) {
	rule, info := w.plan.Rules.At(path), onHost(path)
	// An older kernel leaves open a socket that was bound after the start.
	open := rule.Socket || w.plan.LandlockABI < landlock.ABIUnixPaths && rule.Access != plan.Deny && rule.Access != plan.Private
	switch {
	case open, info == nil, info.Mode()&fs.ModeSocket == 0, !hostAllows(path, unix.W_OK):
	case path == os.Getenv("SSH_AUTH_SOCK"):
		w.deny(report.Connect, path, "--allow-ssh-agent")
	case w.grant("--read", path) == nil:
		w.deny(report.Connect, path)
	default:
		w.deny(report.Connect, path, "--allow-socket", path)
	}
}

// connectPort is for a program that goes past the proxy, and so needs more than --allow-host.
func (w *watcher) connectPort(to netip.AddrPort) {
	const dns = 53
	routes, port := w.plan.Routes, to.Port()
	switch own := to.Addr().IsLoopback() || to.Addr().IsUnspecified(); {
	case port == 0:
		// The C library asks for the route to each address that it sorts.
	case !own:
		w.deny(report.Connect, to.String(), "--net", "host")
	case port == routes.ProxyPort, routes.Forward[port] != nil:
	case port == dns:
		w.deny(report.Connect, to.String(), "--net", "host")
	case !w.hostListens(port), listeners(w.inProc("net"))[port]:
	case routes.Hosts.Decide(hostrule.Target{Host: hostrule.Host{Addr: to.Addr()}, Port: port}) == hostrule.Denied:
		w.deny(report.Connect, to.String())
	default:
		w.deny(report.Connect, to.String(), "--forward", strconv.Itoa(int(port)))
	}
}

func (w *watcher) hostListens(port uint16) bool {
	// The kernel takes milliseconds over its table, and a test suite connects often.
	if time.Since(w.listed) > 500*time.Millisecond {
		w.hostPorts, w.listed = listeners("/proc/self/net"), time.Now()
	}
	return w.hostPorts[port]
}

// listeners returns the TCP ports that are listened on, in the network of a directory in /proc.
func listeners(dir string) map[uint16]bool {
	const listening = "0A"
	ports := map[uint16]bool{}
	for _, name := range []string{"/tcp", "/tcp6"} {
		table, err := os.Open(dir + name)
		if err != nil {
			continue // a host may lack IPv6
		}
		lines := bufio.NewScanner(table)
		// After the heading, they come first.
		for lines.Scan(); lines.Scan(); {
			var slot, local, remote, state string
			if _, err := fmt.Sscan(lines.Text(), &slot, &local, &remote, &state); err != nil || state != listening {
				break
			}
			port, _ := strconv.ParseUint(local[strings.IndexByte(local, ':')+1:], 16, 16)
			ports[uint16(port)] = true
		}
		table.Close()
	}
	return ports
}
