//go:build linux

package integration

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp"
)

// probe is the test binary in its other part: a program that tries one thing.
func probe(args []string) int {
	subcommands := map[string]func([]string) error{
		"listen": probeListen, "dial": probeDial, "call": probeCall, "without": probeWithout, "dns": probeDNS,
		"notify": probeNotify, "serve": probeServe, "empty": probeEmpty, "sendto": probeSendTo,
		"site": probeSite, "echo": probeEcho, "ask": probeAsk, "trace": probeTrace,
		"loopback": probeLoopback, "host": probeHost, "race": probeRace, "orphan": probeOrphan,
		"guest": probeGuest, "visit": probeVisit,
		"fileops": probeFileOps, "filerace": probeFileRace, "filestorm": probeFileStorm, "fileorphan": probeFileOrphan,
		"sysv": probeSysV,
		"api":  probeAPI,
		// Unlike mv, this does not fall back to copying.
		"rename": func(args []string) error { return os.Rename(args[0], args[1]) },
	}
	err := subcommands[args[0]](args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
		return 1
	}
	return 0
}

func runWith(variable string, args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), variable)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

// listen NETWORK ADDRESS COMMAND... listens while a command runs, which finds
// the address in $ADDRESS.
func probeListen(args []string) error {
	listener, err := net.Listen(args[0], args[1])
	if err != nil {
		return err
	}
	defer listener.Close()
	return runWith("ADDRESS="+listener.Addr().String(), args[2:])
}

// dial NETWORK [ADDRESS] connects, by default to $ADDRESS.
func probeDial(args []string) error {
	fmt.Println("started")
	conn, err := net.DialTimeout(args[0], append(args, os.Getenv("ADDRESS"))[1], 10*time.Second)
	if err != nil {
		return err
	}
	fmt.Println("reached")
	return conn.Close()
}

// call NAME... makes system calls that change nothing, and prints how each went.
func probeCall(names []string) error {
	raw := func(number uintptr, args ...uintptr) func() error {
		return func() error {
			args = append(args, 0, 0, 0, 0, 0)
			if _, _, errno := unix.Syscall6(number, args[0], args[1], args[2], args[3], args[4], 0); errno != 0 {
				return errno
			}
			return nil
		}
	}
	calls := map[string]func() error{
		"ptrace":           raw(unix.SYS_PTRACE, unix.PTRACE_PEEKDATA, 0),
		"process_vm_readv": raw(unix.SYS_PROCESS_VM_READV, uintptr(os.Getpid())),
		"mount":            raw(unix.SYS_MOUNT),
		"setns":            raw(unix.SYS_SETNS, 999),
		"clone3":           raw(unix.SYS_CLONE3),
		"keyctl":           raw(unix.SYS_KEYCTL, 9999),
		"tiocsti":          raw(unix.SYS_IOCTL, 999, unix.TIOCSTI),
		"vsock":            raw(unix.SYS_SOCKET, unix.AF_VSOCK, 999),
		"x32":              raw(0x40000000 | unix.SYS_GETPID),
		"netlink":          raw(unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW),
		"udp":              raw(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM),
		"streampair":       func() error { _, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0); return err },
		"prlimit":          func() error { return unix.Prlimit(os.Getpid(), unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },
		"shm":              sharedMemory,
		"mqueue":           messageQueue,
		"userns": func() error {
			cmd := exec.Command("true")
			cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
			return cmd.Run()
		},
	}
	for _, name := range names {
		result := "ok"
		if errno, failed := errors.AsType[syscall.Errno](calls[name]()); failed {
			result = unix.ErrnoName(errno)
		}
		fmt.Println(name, result)
	}
	return nil
}

// trace PID becomes a process's tracer, without stopping it.
func probeTrace(args []string) error {
	pid, err := strconv.Atoi(args[0])
	if err == nil {
		err = unix.PtraceSeize(pid)
	}
	if err == nil {
		fmt.Println("traced")
	}
	return err
}

// empty FILE... tries a way of truncating, without opening for writing, on each.
func probeEmpty(files []string) error {
	open := func(path string, mode int) error {
		_, err := unix.Open(path, mode|unix.O_TRUNC, 0)
		return err
	}
	_, err := unix.Openat2(unix.AT_FDCWD, files[3], &unix.OpenHow{Flags: unix.O_TRUNC})
	fmt.Println("started")
	return errors.Join(unix.Truncate(files[0], 0), open(files[1], unix.O_RDONLY), open(files[2], unix.O_ACCMODE), err)
}

// sendto PATH COMMAND... binds a datagram socket while a command runs. Without a
// command, it sends there from one of a pair.
func probeSendTo(args []string) error {
	if len(args) > 1 {
		conn, err := net.ListenPacket("unixgram", args[0])
		if err != nil {
			return err
		}
		defer os.Remove(args[0]) //nolint:errcheck // The next bind would fail.
		defer conn.Close()
		return runWith("ADDRESS="+args[0], args[1:])
	}
	fmt.Println("started")
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: args[0]})
}

func sharedMemory() error {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
	if err == nil {
		_, err = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	}
	return err
}

func messageQueue() error {
	name := fmt.Appendf(nil, "probe-%d\x00", os.Getpid())
	_, _, errno := unix.Syscall6(unix.SYS_MQ_OPEN, uintptr(unsafe.Pointer(&name[0])), unix.O_CREAT|unix.O_RDWR, 0o600,
		0, 0, 0)
	if errno == 0 {
		_, _, errno = unix.Syscall(unix.SYS_MQ_UNLINK, uintptr(unsafe.Pointer(&name[0])), 0, 0)
	}
	if errno != 0 {
		return errno
	}
	return nil
}

// without landlock|userns|mounts|seccomp|listener COMMAND... runs a command as on a host that lacks the feature.
func probeWithout(args []string) error {
	newUser := []rspec.LinuxSeccompArg{{Op: rspec.OpMaskedEqual, Value: unix.CLONE_NEWUSER,
		ValueTwo: unix.CLONE_NEWUSER}}
	rules := map[string][]rspec.LinuxSyscall{
		"landlock": {{Names: []string{"landlock_create_ruleset"}, Action: rspec.ActErrno,
			ErrnoRet: new(uint(unix.ENOSYS))}},
		// As under Ubuntu's AppArmor rule, which lets the namespace be made.
		"mounts": {{Names: []string{"mount", "fsopen", "open_tree"}, Action: rspec.ActErrno,
			ErrnoRet: new(uint(unix.EACCES))}},
		"seccomp": {{Names: []string{"seccomp"}, Action: rspec.ActErrno, ErrnoRet: new(uint(unix.ENOSYS))}},
		"listener": {{Names: []string{"seccomp"}, Action: rspec.ActErrno, ErrnoRet: new(uint(unix.EBUSY)),
			Args: []rspec.LinuxSeccompArg{{Index: 1, Op: rspec.OpMaskedEqual,
				Value: unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, ValueTwo: unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}}}},
		"userns": {
			{Names: []string{"clone", "unshare"}, Action: rspec.ActErrno, Args: newUser},
			{Names: []string{"clone3"}, Action: rspec.ActErrno, ErrnoRet: new(uint(unix.ENOSYS))},
		},
	}
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return err
	}
	program, err := seccomp.Compile(&rspec.LinuxSeccomp{DefaultAction: rspec.ActAllow, Syscalls: rules[args[0]]}, arch)
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), program.Load()); err != nil {
		return err
	}
	return runWith("WITHOUT="+args[0], args[1:])
}

// dns COMMAND... answers every name with 127.0.0.9, on port 53 of the loopback,
// while a command runs. It is meant for a network namespace of the test's own.
func probeDNS(args []string) error {
	conn, err := net.ListenPacket("udp", "127.0.0.1:53")
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		for packet := make([]byte, 1500); ; {
			n, client, err := conn.ReadFrom(packet)
			var m dnsmessage.Message
			if err != nil || m.Unpack(packet[:n]) != nil {
				return
			}
			m.Response = true
			m.RecursionAvailable = true
			if q := m.Questions[0]; q.Type == dnsmessage.TypeA && strings.HasSuffix(q.Name.String(), ".test.") {
				header := dnsmessage.ResourceHeader{Name: q.Name, Type: q.Type, Class: q.Class}
				m.Answers = []dnsmessage.Resource{{Header: header,
					Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 9}}}}
			}
			if answer, err := m.Pack(); err == nil {
				_, _ = conn.WriteTo(answer, client) // the lookup fails, and the test with it
			}
		}
	}()
	return runWith("ADDRESS="+conn.LocalAddr().String(), args)
}

// notify tells the service manager that this process is ready, and lies about its pid.
func probeNotify([]string) error {
	conn, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET"))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("MAINPID=1\nREADY=1\n"))
	return err
}

// serve DIR COMMAND... serves a directory on the loopback while a command runs,
// which finds it at $ADDRESS.
func probeServe(args []string) error {
	files := http.FileServer(http.Dir(args[0]))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=3600")
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	return runWith("ADDRESS="+server.Listener.Addr().String(), args[1:])
}
