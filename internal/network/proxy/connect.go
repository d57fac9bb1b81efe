package proxy

import (
	"errors"
	"io"
	"net"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
)

// Connect is ssh's ProxyCommand. It joins in and out with a host, through the
// proxy at a port of the loopback.
func Connect(proxyPort, host, port string, in io.Reader, out io.Writer) error {
	target, err := hostrule.ParseTarget(host, port)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", proxyPort))
	if err != nil {
		return err
	}
	defer conn.Close()
	body, err := requestTunnel(conn, nil, target)
	if body != "" {
		return errors.New(strings.TrimSpace(strings.TrimPrefix(body, bodyPrefix)))
	}
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, in) // The other direction tells of a failure.
		_ = closeWrite(conn)
	}()
	_, err = io.Copy(out, conn)
	return err
}
