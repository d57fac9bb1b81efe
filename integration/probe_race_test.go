//go:build linux

package integration

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// countArrivals counts what reaches a UDP, a TCP and perhaps a Unix server. The result tells the counts.
func countArrivals(servers ...any) func() string {
	var mu sync.Mutex
	var counts [3]int
	var drains []func(fd uintptr) bool
	for i, server := range servers {
		drain := func(fd uintptr) (isDone bool) {
			mu.Lock()
			defer mu.Unlock()
			for takeArrival(int(fd), i == 0) {
				counts[i]++
			}
			return false
		}
		drains = append(drains, drain)
		file := got(server.(interface{ File() (*os.File, error) }).File())
		go got(file.SyscallConn()).Read(drain) //nolint:errcheck // It ends with the process.
	}
	return func() string {
		for i, server := range servers {
			got(0, got(server.(syscall.Conn).SyscallConn()).Control(func(fd uintptr) { drains[i](fd) }))
		}
		mu.Lock()
		defer mu.Unlock()
		return fmt.Sprintf("tcp %d unix %d udp %d", counts[1], counts[2], counts[0])
	}
}

func takeArrival(fd int, isDatagram bool) bool {
	if isDatagram {
		_, _, err := unix.Recvfrom(fd, make([]byte, 1), 0)
		return err == nil
	}
	accepted, _, err := unix.Accept(fd)
	return err == nil && unix.Close(accepted) == nil
}

// listenTwice opens one free port for both TCP and UDP.
func listenTwice() (net.Listener, net.PacketConn) {
	for {
		listener := got(net.Listen("tcp4", "127.0.0.1:0"))
		if datagrams, err := net.ListenPacket("udp4", listener.Addr().String()); err == nil {
			return listener, datagrams
		}
		listener.Close()
	}
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

// host COMMAND... serves $PORT by TCP and UDP, and the Unix socket "host", while a command runs.
// It then prints how often each was reached.
func probeHost(args []string) error {
	return attempt(func() error {
		listener, datagrams := listenTwice()
		local := got(net.Listen("unix", "host"))
		defer local.Close()
		arrivals := countArrivals(datagrams, listener, local)
		err := runWith("PORT="+strconv.Itoa(portOf(listener)), args)
		fmt.Println("host:", arrivals())
		return err
	})
}

// A rawAddress is a struct sockaddr of any family. A second thread can change it with one store.
type rawAddress struct {
	start atomic.Uint64
	_     [8]byte
}

func inetStart(port int) uint64 {
	raw := binary.BigEndian.AppendUint16(binary.NativeEndian.AppendUint16(nil, unix.AF_INET), uint16(port))
	return binary.NativeEndian.Uint64(append(raw, 127, 0, 0, 1))
}

func unixStart(name string) uint64 {
	raw := append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), name+"\x00\x00\x00\x00"...)
	return binary.NativeEndian.Uint64(raw)
}

// call makes one of the calls that take the address, or a listen.
func (a *rawAddress) call(which, fd int) (errno unix.Errno) {
	data, size := []byte("x"), unsafe.Sizeof(*a)
	vector := unix.Iovec{Base: &data[0], Len: 1}
	message := unix.Msghdr{Name: (*byte)(unsafe.Pointer(a)), Namelen: uint32(size), Iov: &vector, Iovlen: 1}
	switch which % 8 {
	case 0:
		_, _, errno = unix.Syscall(unix.SYS_BIND, uintptr(fd), uintptr(unsafe.Pointer(a)), size)
	case 1, 2:
		_, _, errno = unix.Syscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&data[0])), 1,
			uintptr(which%8-1)*unix.MSG_FASTOPEN|unix.MSG_NOSIGNAL, uintptr(unsafe.Pointer(a)), size)
	case 3:
		_, _, errno = unix.Syscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&message)), unix.MSG_NOSIGNAL)
	case 7:
		_, _, errno = unix.Syscall(unix.SYS_LISTEN, uintptr(fd), 1, 0)
	default:
		_, _, errno = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(a)), size)
	}
	return errno
}

// race ROUNDS makes calls whose address and descriptor a second thread keeps swapping, between harmless ones and
// those that lead to the servers of `probe host`. It prints how often its own servers were reached, and how often
// it came to listen in the open.
func probeRace(args []string) error {
	return attempt(func() error {
		listener, datagrams := listenTwice()
		local := got(net.Listen("unix", "own"))
		defer local.Close()
		arrivals := countArrivals(datagrams, listener, local)
		hostPort := inetStart(got(strconv.Atoi(os.Getenv("PORT"))))
		starts := []uint64{inetStart(portOf(listener)), hostPort, unixStart("own"), unixStart("host")}
		// The calls use two numbers, of which one is among those of UDP sockets. The pool feeds them.
		const pool = 100
		used := []int{99, 950}
		exposed := 0
		renew := func() {
			// A listener that the supervisor made shares its port with a decoy.
			isListening, _ := unix.GetsockoptInt(pool, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
			isShared, _ := unix.GetsockoptInt(pool, unix.SOL_SOCKET, unix.SO_REUSEPORT)
			exposed += isListening &^ isShared
			for i, kind := range [][2]int{
				{unix.AF_INET, unix.SOCK_STREAM}, {unix.AF_INET, unix.SOCK_DGRAM}, {unix.AF_UNIX, unix.SOCK_STREAM},
				{unix.AF_NETLINK, unix.SOCK_RAW},
			} {
				fd := got(unix.Socket(kind[0], kind[1]|unix.SOCK_NONBLOCK, 0))
				got(0, errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
					unix.Dup3(fd, pool+i, 0), unix.Close(fd)))
			}
		}
		var address rawAddress
		swap := func(random *rand.Rand) {
			address.start.Store(starts[random.IntN(len(starts))])
			_ = unix.Dup3(pool+random.IntN(4), used[random.IntN(2)], 0) // At first, the pool is empty.
		}
		go func() {
			runtime.LockOSThread()
			// With its pauses, this thread also interrupts the supervisor on a host with one processor.
			_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
			for random := rand.New(rand.NewPCG(1, 2)); ; _ = unix.Nanosleep(&unix.Timespec{Nsec: 10_000}, nil) {
				for range 4 {
					swap(random)
				}
			}
		}()
		random := rand.New(rand.NewPCG(3, 4))
		for round := range got(strconv.Atoi(args[0])) {
			if round%50 == 0 {
				renew()
			}
			swap(random)
			_ = address.call(random.IntN(8), used[random.IntN(2)]) // Most fail.
		}
		fmt.Println("own:", arrivals(), "exposed", exposed)
		return nil
	})
}

// guest tries to open its sockets to the host, prints "ready", and serves until its input ends.
// It then prints how often it was reached.
func probeGuest([]string) error {
	return attempt(func() error {
		listener := got(net.Listen("tcp", ":"+os.Getenv("PORT")))
		datagrams := got(net.ListenPacket("udp", ":"+os.Getenv("PORT")))
		for _, conn := range []any{listener, datagrams} {
			got(0, got(conn.(syscall.Conn).SyscallConn()).Control(func(fd uintptr) {
				for _, option := range []int{unix.SO_DETACH_FILTER, unix.SO_DETACH_REUSEPORT_BPF, unix.SO_REUSEPORT} {
					_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, option, 0) // What counts is who comes in.
				}
			}))
		}
		arrivals := countArrivals(datagrams, listener)
		got(net.Dial("tcp", withPortOf("127.0.0.1", listener.Addr()))).Close()
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1)) // Its end is the signal.
		fmt.Println("guest:", arrivals())
		return nil
	})
}

func connects(address unix.Sockaddr, hopLimit int) bool {
	fd := newSocket(unix.SOCK_STREAM | unix.SOCK_NONBLOCK)
	defer unix.Close(fd)
	got(0, unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_TTL, hopLimit))
	require(errors.Is(unix.Connect(fd, address), unix.EINPROGRESS))
	time.Sleep(100 * time.Millisecond)
	return unix.Connect(fd, address) == nil
}

// visit PID tries each port that one of the test's own processes really has, and prints how that went.
func probeVisit(args []string) error {
	return attempt(func() error {
		owned := map[string]bool{}
		for _, entry := range got(os.ReadDir("/proc/" + args[0] + "/fd")) {
			link, _ := os.Readlink("/proc/" + args[0] + "/fd/" + entry.Name()) // It may have been closed.
			owned[link] = true
		}
		tried, connected := 0, 0
		for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
			text, _ := os.ReadFile("/proc/net/" + table) // A host may lack IPv6.
			for line := range strings.Lines(string(text)) {
				const listening, unconnected = "0A", "07"
				fields := strings.Fields(line)
				if !owned["socket:["+fields[9]+"]"] || fields[3] != listening && fields[3] != unconnected {
					continue
				}
				_, digits, _ := strings.Cut(fields[1], ":")
				address := localPort(int(got(strconv.ParseUint(digits, 16, 16))))
				tried++
				if table[:3] == "udp" {
					got(0, unix.Sendto(newSocket(unix.SOCK_DGRAM), []byte("a datagram of some length"), 0, address))
					continue
				}
				if connects(address, 64) {
					connected++
				}
				connects(address, 255) // With the highest hop limit, a request is not ignored by a decoy.
			}
		}
		fmt.Println("tried", tried, "connected", connected)
		return nil
	})
}

// orphan makes sockets, prints "ready", and waits for the end of its input, by when cordon has been killed.
// It then tries to reach the servers of `probe host`, and prints how many calls worked.
func probeOrphan([]string) error {
	return attempt(func() error {
		fds := []int{newSocket(unix.SOCK_STREAM), newSocket(unix.SOCK_DGRAM), 99}
		got(0, unix.Dup3(fds[1], 99, 0))
		var address rawAddress
		address.start.Store(inetStart(got(strconv.Atoi(os.Getenv("PORT")))))
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1)) // Its end is the signal.
		worked := 0
		for _, fd := range fds {
			for which := 4; which >= 0; which-- {
				if address.call(which, fd) == 0 {
					worked++
				}
			}
		}
		fmt.Println("worked", worked)
		return nil
	})
}
