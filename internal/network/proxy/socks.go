package proxy

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// From RFC 1928.
const (
	socksVersion = 5
	socksConnect = 1

	methodNone, methodUnacceptable = 0, 0xff

	addressIPv4, addressName, addressIPv6 = 1, 3, 4
)

// A socksReply is the answer to a request, and for all but success an error.
type socksReply byte

const (
	replySucceeded   socksReply = 0
	replyFailed      socksReply = 1
	replyNotAllowed  socksReply = 2
	replyUnreachable socksReply = 4
	replyRefused     socksReply = 5
	replyBadCommand  socksReply = 7
	replyBadAddress  socksReply = 8
)

func (socksReply) Error() string { return "a SOCKS request that cannot be served" }

func (r socksReply) bytes() []byte {
	return []byte{socksVersion, byte(r), 0, addressIPv4, 0, 0, 0, 0, 0, 0}
}

func (p *Proxy) serveSOCKS(c *client) {
	target, err := readSOCKS(c)
	if err == nil && !p.admitsLogin(target, "") {
		err = replyNotAllowed
	}
	if reply, answerable := errors.AsType[socksReply](err); answerable {
		_, _ = c.Write(reply.bytes()) // It is closed either way.
	}
	if err != nil {
		c.Close()
		return
	}
	p.tunnel(c, target, func(err error) []byte {
		switch {
		case err == nil:
			return replySucceeded.bytes()
		case errors.As(err, new(Refusal)):
			return replyNotAllowed.bytes()
		case errors.Is(err, syscall.ECONNREFUSED):
			return replyRefused.bytes()
		default:
			return replyUnreachable.bytes()
		}
	})
}

// readSOCKS greets a client and reads its request, and not a byte beyond.
func readSOCKS(conn io.ReadWriter) (t hostrule.Target, err error) {
	// After an error, take reads no more and returns zeros.
	take := func(n byte) []byte {
		field := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(conn, field)
		}
		return field
	}
	greeting := take(2)
	methods := take(greeting[1])
	if err != nil || greeting[0] != socksVersion || !slices.Contains(methods, methodNone) {
		_, _ = conn.Write([]byte{socksVersion, methodUnacceptable}) // It is closed either way.
		return t, errors.Join(err, net.ErrClosed)
	}
	_, err = conn.Write([]byte{socksVersion, methodNone})

	head := take(4)
	var host string
	switch head[3] {
	case addressIPv4:
		host = netip.AddrFrom4([4]byte(take(4))).String()
	case addressIPv6:
		host = netip.AddrFrom16([16]byte(take(16))).String()
	case addressName:
		host = string(take(take(1)[0]))
	default:
		return t, errors.Join(err, replyBadAddress)
	}
	t.Port = binary.BigEndian.Uint16(take(2))
	switch {
	case err != nil:
		return t, err
	case head[0] != socksVersion || head[1] != socksConnect:
		return t, replyBadCommand
	}
	if t.Host, err = hostrule.ParseHost(host); err != nil || t.Port == 0 {
		return t, replyFailed
	}
	return t, nil
}
