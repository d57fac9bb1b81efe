//go:build linux

package integration

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// loopback [CASE...] uses the loopback as programs do, and prints the name of each case that went as on a host.
// Without names, it runs all that are quick.
func probeLoopback(names []string) error {
	cases := map[string]func() error{
		"tcp": tcpCases, "udp": udpCases, "ports": portCases, "inherit": inheritedListener, "calls": datagramCalls,
		"many": manyConnections, "storm": signalStorm,
	}
	if len(names) == 0 {
		names = []string{"tcp", "udp", "ports", "inherit", "calls"}
	}
	for _, name := range names {
		if err := attempt(cases[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Println(name)
	}
	return nil
}

// A failure is what got and require panic with, so that a case reads as a list of steps.
type failure struct{ error }

func attempt(steps func() error) (err error) {
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case failure:
			err = stop
		default:
			panic(stop)
		}
	}()
	return steps()
}

func got[T any](value T, err error) T {
	if err != nil {
		_, _, line, _ := runtime.Caller(1)
		panic(failure{fmt.Errorf("line %d: %w", line, err)})
	}
	return value
}

func require(holds bool, seen ...any) {
	if !holds {
		_, _, line, _ := runtime.Caller(1)
		panic(failure{fmt.Errorf("line %d: got %v", line, seen)})
	}
}

// pairsOfAddresses lists where a server binds and where its client goes. $PORT may be in use on the host.
func pairsOfAddresses() (pairs [][2]string) {
	hosts := [][2]string{{"127.0.0.1", "127.0.0.1"}, {"0.0.0.0", "127.0.0.1"}, {"127.0.0.5", "127.0.0.5"}}
	if listener, err := net.Listen("tcp", "[::1]:0"); err == nil {
		listener.Close()
		hosts = append(hosts, [2]string{"::1", "::1"}, [2]string{"::", "::1"})
	}
	for _, host := range hosts {
		for _, port := range []string{"0", os.Getenv("PORT")} {
			pairs = append(pairs, [2]string{net.JoinHostPort(host[0], port), host[1]})
		}
	}
	return pairs
}

func withPortOf(host string, address net.Addr) string {
	_, port, _ := net.SplitHostPort(address.String())
	return net.JoinHostPort(host, port)
}

func tcpCases() error {
	for _, pair := range pairsOfAddresses() {
		listener := got(net.Listen("tcp", pair[0]))
		address := withPortOf(pair[1], listener.Addr())
		client := got(net.Dial("tcp", address))
		server := got(listener.Accept())
		require(client.RemoteAddr().String() == address && server.LocalAddr().String() == address &&
			server.RemoteAddr().String() == client.LocalAddr().String(),
			address, client.RemoteAddr(), server.LocalAddr(), server.RemoteAddr(), client.LocalAddr())
		got(server.Write([]byte("hello")))
		server.Close()
		require(string(got(io.ReadAll(client))) == "hello")
		client.Close()
		listener.Close()
		_, err := net.Dial("tcp", address)
		require(errors.Is(err, unix.ECONNREFUSED), err)
	}
	return nil
}

func udpCases() error {
	buffer := make([]byte, 65536)
	for _, pair := range pairsOfAddresses() {
		server := got(net.ListenPacket("udp", pair[0]))
		client := got(net.Dial("udp", withPortOf(pair[1], server.LocalAddr())))
		deadline := time.Now().Add(10 * time.Second)
		got(0, errors.Join(server.SetDeadline(deadline), client.SetDeadline(deadline)))
		for _, size := range []int{0, 5, 60000} {
			got(client.Write(make([]byte, size)))
			n, from, err := server.ReadFrom(buffer)
			require(err == nil && n == size && from.String() == client.LocalAddr().String(),
				err, n, from, client.LocalAddr())
			got(server.WriteTo([]byte("answer"), from))
			require(string(buffer[:got(client.Read(buffer))]) == "answer")
		}
		client.Close()
		server.Close()
	}
	return nil
}

func portCases() error {
	address := "127.0.0.1:" + os.Getenv("PORT")
	first := got(net.Listen("tcp", address))
	for _, taken := range []string{address, withPortOf("", first.Addr())} {
		_, err := net.Listen("tcp", taken)
		require(errors.Is(err, unix.EADDRINUSE), taken, err)
	}
	// A server that closes resets a client that it never accepted.
	waiting := got(net.Dial("tcp", address))
	first.Close()
	got(0, waiting.SetDeadline(time.Now().Add(10*time.Second)))
	_, err := waiting.Read(make([]byte, 1))
	require(errors.Is(err, unix.ECONNRESET), err)
	got(net.Listen("tcp", address)).Close()

	_, err = net.Listen("tcp", "192.0.2.77:0")
	require(errors.Is(err, unix.EADDRNOTAVAIL), err)
	require(len(got(net.InterfaceAddrs())) > 0)
	// A process that hides its memory still has the loopback.
	got(0, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	return got(net.Listen("tcp", address)).Close()
}

// inheritedListener leaves a listener to a child alone, as a daemon does.
func inheritedListener() error {
	listener := got(net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT")))
	file := got(listener.(*net.TCPListener).File())
	child := exec.Command("cat")
	child.ExtraFiles = []*os.File{file}
	input := got(child.StdinPipe())
	got(0, errors.Join(child.Start(), file.Close(), listener.Close()))
	got(net.Dial("tcp", listener.Addr().String())).Close()
	got(0, errors.Join(input.Close(), child.Wait()))
	_, err := net.Dial("tcp", listener.Addr().String())
	require(errors.Is(err, unix.ECONNREFUSED), err)
	return nil
}

func localPort(number int) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number}
}

func newSocket(style int) int {
	return got(unix.Socket(unix.AF_INET, style|unix.SOCK_CLOEXEC, 0))
}

// boundSocket returns a blocking socket on a free port, and its address.
func boundSocket(style int) (int, unix.Sockaddr) {
	fd := newSocket(style)
	got(0, errors.Join(unix.Bind(fd, localPort(0)),
		unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 10})))
	return fd, got(unix.Getsockname(fd))
}

// datagramCalls sends in each way that there is.
func datagramCalls() error {
	server, address := boundSocket(unix.SOCK_DGRAM)
	client := newSocket(unix.SOCK_DGRAM)
	arrives := func(err error) {
		got(0, err)
		buffer := make([]byte, 16)
		n, _, err := unix.Recvfrom(server, buffer, 0)
		for errors.Is(err, unix.EINTR) {
			n, _, err = unix.Recvfrom(server, buffer, 0)
		}
		require(err == nil && string(buffer[:n]) == "ab", err, buffer)
	}
	second := func(_ int, err error) error { return err }
	parts := [][]byte{[]byte("a"), []byte("b")}
	arrives(unix.Sendto(client, []byte("ab"), 0, address))
	arrives(second(unix.SendmsgBuffers(client, parts, nil, address, 0)))
	got(0, unix.Connect(client, address))
	arrives(unix.Send(client, []byte("ab"), 0))
	arrives(second(unix.Writev(client, parts)))
	arrives(second(unix.Write(got(unix.Dup(client)), []byte("ab"))))
	arrives(exec.Command("bash", "-c",
		"printf ab >/dev/udp/127.0.0.1/"+strconv.Itoa(address.(*unix.SockaddrInet4).Port)).Run())
	err := unix.Send(client, make([]byte, 70000), 0)
	require(errors.Is(err, unix.EMSGSIZE), err)
	return nil
}

// manyConnections makes enough for source ports to be used again, and for closed sockets to be swept.
func manyConnections() error {
	listener := got(net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT")))
	defer listener.Close()
	kept := got(net.Dial("tcp", listener.Addr().String()))
	keptServer := got(listener.Accept())
	for range 2500 {
		client := got(net.Dial("tcp", listener.Addr().String()))
		server := got(listener.Accept())
		require(server.LocalAddr().String() == listener.Addr().String(), server.LocalAddr())
		client.Close()
		server.Close()
		unix.Close(newSocket(unix.SOCK_STREAM))
	}
	kept.Close()
	require(len(got(io.ReadAll(keptServer))) == 0)
	return nil
}

// signalStorm checks that each call works once while its thread gets signals. Go's handlers restart calls.
func signalStorm() error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	runtime.LockOSThread()
	thread := unix.Gettid()
	go func() {
		for unix.Tgkill(os.Getpid(), thread, unix.SIGUSR1) == nil {
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 1000}, nil) // Any pause will do.
		}
	}()
	listener, streamAddress := boundSocket(unix.SOCK_STREAM | unix.SOCK_NONBLOCK)
	receiver, datagramAddress := boundSocket(unix.SOCK_DGRAM | unix.SOCK_NONBLOCK)
	got(0, unix.Listen(listener, 10))
	// once reads until it has one result, and then finds no second.
	once := func(take func() error) {
		for deadline := time.Now().Add(10 * time.Second); take() != nil; {
			require(time.Now().Before(deadline))
		}
		require(errors.Is(take(), unix.EAGAIN))
	}
	for range 500 {
		client, _ := boundSocket(unix.SOCK_STREAM)
		got(0, unix.Connect(client, streamAddress))
		once(func() error {
			fd, _, err := unix.Accept(listener)
			if err == nil {
				unix.Close(fd)
			}
			return err
		})
		sender := newSocket(unix.SOCK_DGRAM)
		got(0, unix.Sendto(sender, []byte("a"), 0, datagramAddress))
		once(func() error { _, err := unix.Read(receiver, make([]byte, 1)); return err })
		got(0, errors.Join(unix.Close(client), unix.Close(sender)))
	}
	return nil
}
