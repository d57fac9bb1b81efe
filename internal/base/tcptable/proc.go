// Package tcptable reads Linux's table of TCP sockets.
package tcptable

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// InProc returns the addresses that are listened on, according to a directory such as /proc/self/net.
// The kernel takes milliseconds for that.
func InProc(dir string) (addresses []netip.AddrPort) {
	const listening = "0A"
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
			addresses = append(addresses, parse(local))
		}
		table.Close()
	}
	return addresses
}

// parse reads ADDRESS:PORT in hexadecimal. Each four bytes of the address are printed as one native number.
func parse(text string) netip.AddrPort {
	words, digits, _ := strings.Cut(text, ":")
	// The kernel wrote both.
	raw, _ := hex.DecodeString(words)
	port, _ := strconv.ParseUint(digits, 16, 16)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	addr, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}
