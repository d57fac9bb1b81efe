package notify

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/seccomp"
)

const childVariable = "NOTIFY_TEST_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	if err := runChild(os.Args[1]); err != nil {
		fmt.Println(err)
	}
}

// runChild loads a sandbox's filter, sends the listener on descriptor 3, and prints the results of two calls.
// The filter traps both. Untrapped, the keyctl operation fails with EOPNOTSUPP.
func runChild(dir string) error {
	runtime.LockOSThread()
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return err
	}
	filter, err := seccomp.Listening(arch, seccomp.Profile(arch, seccomp.Options{}), seccomp.Traps{Denials: true})
	if err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	listener, err := filter.LoadListening()
	if err != nil {
		return err
	}
	if err := unix.Sendmsg(3, []byte{0}, unix.UnixRights(int(listener.Fd())), nil, 0); err != nil {
		return err
	}
	listener.Close()
	fmt.Println("mkdirat:", unix.Mkdirat(unix.AT_FDCWD, dir, 0o700))
	value, _, errno := unix.Syscall(unix.SYS_KEYCTL, 9999, 0, 0)
	if path, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", value)); path == os.DevNull {
		fmt.Println("keyctl:", path, unix.ErrnoName(errno))
		return nil
	}
	fmt.Println("keyctl:", int(value), unix.ErrnoName(errno))
	return nil
}

// serveChild serves a child that tries to make dir, and returns its output and Serve's error.
func serveChild(t *testing.T, dir string, handlers []Handler) (string, error) {
	t.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "socket")
	var output strings.Builder
	child := exec.CommandContext(t.Context(), os.Args[0], dir)
	child.Env = append(os.Environ(), childVariable+"=1")
	child.ExtraFiles = []*os.File{theirs}
	child.Stdout = &output
	err = child.Start()
	theirs.Close()
	if err != nil {
		t.Fatal(err)
	}
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil || size == 0 {
		ended := child.Wait()
		t.Fatalf("no listener came: %v, %v, %s", err, ended, &output)
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil {
		t.Fatal(err)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- Serve(os.NewFile(uintptr(fds[0]), "listener"), handlers) }()
	if err := child.Wait(); err != nil {
		t.Fatal(err)
	}
	return output.String(), <-served
}

func TestAnswers(t *testing.T) {
	on := func(name string, answer Answer) Handler {
		return Handler{Calls: []string{name}, Handle: func(Call) Answer { return answer }}
	}
	descriptor, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		handlers []Handler
		want     string
		made     bool
	}{
		"undeclared calls fail": {want: "mkdirat: operation not permitted\nkeyctl: -1 EPERM\n"},
		"one call continues, and another gets its value": {
			handlers: []Handler{on("mkdirat", Continue()), on("keyctl", Return(42))},
			want:     "mkdirat: <nil>\nkeyctl: 42 \n",
			made:     true,
		},
		"the first handler that does not continue decides": {
			handlers: []Handler{on("mkdirat", Continue()), on("mkdirat", Result(unix.EROFS)), on("mkdirat", Return(0))},
			want:     "mkdirat: read-only file system\nkeyctl: -1 EPERM\n",
		},
		"an answered call does not run even if it succeeds": {
			handlers: []Handler{on("mkdirat", Result(nil)), on("keyctl", Later(func() Answer { return Return(77) }))},
			want:     "mkdirat: <nil>\nkeyctl: 77 \n",
		},
		"a descriptor is the value": {
			handlers: []Handler{on("keyctl", ReturnDescriptor(descriptor, true))},
			want:     "mkdirat: operation not permitted\nkeyctl: /dev/null \n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "new")
			got, err := serveChild(t, dir, c.handlers)
			if got != c.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
			if _, err := os.Stat(dir); (err == nil) != c.made {
				t.Errorf("the directory: %v", err)
			}
		})
	}
}

func TestAHandlerReadsArgumentsAndMemory(t *testing.T) {
	// The path is too long for ReadString's first read.
	dir := t.TempDir() + strings.Repeat("/.", 200) + "/new"
	var seen []string
	observe := func(call Call) Answer {
		path, err := call.ReadString(call.Args[1])
		seen = append(seen, fmt.Sprintf("%s %s %o %v", call.Name, path, call.Args[2], err))
		start := make([]byte, 4)
		if _, err := call.readFromProc(start, call.Args[1]); err != nil || string(start) != dir[:4] {
			t.Errorf("/proc gives %q, %v", start, err)
		}
		if data, err := call.Read(0, 8); data != nil || !errors.Is(err, unix.EFAULT) {
			t.Errorf("address 0 gives %q, %v", data, err)
		}
		if !call.Live() {
			t.Error("the call is not live")
		}
		return Continue()
	}
	handlers := []Handler{{Calls: []string{"mkdirat"}, Handle: observe}}
	if _, err := serveChild(t, dir, handlers); err != nil {
		t.Fatal(err)
	}
	if want := []string{"mkdirat " + dir + " 700 <nil>"}; !slices.Equal(seen, want) {
		t.Errorf("saw %q, want %q", seen, want)
	}
}
