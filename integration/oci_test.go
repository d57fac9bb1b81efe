//go:build linux

package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// A container is a bundle in a place's workspace, and the id to run it under.
type container struct {
	place
	id, state string
}

func newContainer(t *testing.T, change func(*rspec.Spec)) container {
	t.Helper()
	testhost.NeedPrograms(t, "busybox")
	p := newPlace(t)
	c := container{place: p, id: newID(), state: filepath.Join(p.home, "state")}
	t.Cleanup(func() { _ = exec.Command("cordon", "--root", c.state, "delete", "--force", c.id).Run() })
	must(t, makeRootfs(p.workspace))
	must(t, c.runtime("spec", fmt.Sprintf("--rootless=%v", os.Geteuid() != 0)).Run())

	var spec rspec.Spec
	file := filepath.Join(p.workspace, "config.json")
	text, err := os.ReadFile(file)
	must(t, errors.Join(err, json.Unmarshal(text, &spec)))
	spec.Root.Readonly = false
	change(&spec)
	text, err = json.Marshal(spec)
	must(t, errors.Join(err, os.WriteFile(file, text, 0o644)))
	return c
}

func (c container) runtime(args ...string) *exec.Cmd {
	return c.command("cordon", append([]string{"--root", c.state}, args...)...)
}

// receive returns the next message on a Unix socket, and its descriptor or -1.
func receive(t *testing.T, conn *net.UnixConn) (string, int) {
	t.Helper()
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	data, control := make([]byte, 256), make([]byte, unix.CmsgSpace(4))
	n, controlSize, _, _, err := conn.ReadMsgUnix(data, control)
	must(t, err)
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	must(t, err)
	if len(messages) == 0 {
		return string(data[:n]), -1
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	must(t, err)
	return string(data[:n]), fds[0]
}

// listenForFile listens in the workspace, and returns how to get the descriptor sent there.
func (c container) listenForFile(name string) func() int {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(c.workspace, name)})
	must(c.t, err)
	return func() int {
		conn, err := listener.AcceptUnix()
		must(c.t, err)
		_, fd := receive(c.t, conn)
		must(c.t, errors.Join(conn.Close(), listener.Close()))
		return fd
	}
}

func TestAContainerOnTheCallersTerminal(t *testing.T) {
	c := newContainer(t, func(*rspec.Spec) {})
	cmd := c.runtime("run", c.id)
	s := onTerminal(t, cmd)
	s.press("tty; stty size\n")
	s.expect("/dev/pts/0\r\n24 80\r\n")
	s.resize(40, 132)
	s.press("until stty size | grep 132; do sleep 0.02; done; echo la$((1))st; exit 5\n")
	s.expect("la1st")
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != 5 || !s.isCooked() {
		t.Errorf("got %v; the terminal is restored: %v", err, s.isCooked())
	}
}

func TestConsoleAndPidfdSockets(t *testing.T) {
	c := newContainer(t, func(*rspec.Spec) {})
	console, pidfd := c.listenForFile("console"), c.listenForFile("pidfd")
	must(t, c.runtime("create", "--console-socket", "console", "--pidfd-socket", "pidfd", c.id).Run())
	master, process := console(), pidfd()
	defer unix.Close(process)
	must(t, errors.Join(unix.SetNonblock(master, true), c.runtime("start", c.id).Run()))

	s := &screen{t: t, master: os.NewFile(uintptr(master), "console")}
	defer s.master.Close()
	s.press("echo pid=$$\n")
	s.expect("pid=1")
	must(t, unix.PidfdSendSignal(process, unix.SIGKILL, nil, 0))
	eventually(t, "it stops", func() bool {
		state, err := c.runtime("state", c.id).Output()
		return err == nil && strings.Contains(string(state), "stopped")
	})
}

func TestReadinessReachesTheServiceManager(t *testing.T) {
	if !isStatic(filepath.Join(binDir, "probe")) {
		if testhost.InCI() {
			t.Fatal("CI's test binary is not static")
		}
		t.Skip("needs a static test binary to put in the rootfs; `make test` builds one")
	}
	for name, subcommands := range map[string][][]string{
		"foreground": {{"run"}}, "detached": {{"run", "-d"}}, "create": {{"create"}, {"start"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newContainer(t, func(spec *rspec.Spec) {
				spec.Process.Terminal = false
				spec.Process.Args = []string{"sh", "-c", "probe notify; exec sleep 1000"}
			})
			must(t, os.Link(filepath.Join(binDir, "probe"), filepath.Join(c.workspace, "rootfs/bin/probe")))
			address := filepath.Join(c.home, "manager")
			manager, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: address})
			must(t, err)
			var cmd *exec.Cmd
			for _, subcommand := range subcommands {
				if cmd != nil {
					must(t, cmd.Wait())
				}
				cmd = c.runtime(append(subcommand, "--", c.id)...)
				cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+address)
				must(t, cmd.Start())
			}
			ready, _ := receive(t, manager)
			mainPID, _ := receive(t, manager)
			barrier, fd := receive(t, manager)
			must(t, errors.Join(unix.Close(fd), manager.Close()))

			var state rspec.State
			text, err := c.runtime("state", c.id).Output()
			must(t, errors.Join(err, json.Unmarshal(text, &state)))
			if name == "foreground" {
				state.Pid = cmd.Process.Pid
				must(t, c.runtime("kill", c.id, "KILL").Run())
			}
			if err := cmd.Wait(); (err != nil) != (name == "foreground") {
				t.Errorf("got %v", err)
			}
			got, want := ready+mainPID+barrier, fmt.Sprintf("READY=1\nMAINPID=%d\nBARRIER=1", state.Pid)
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestDeleteCleansUpAfterAKilledCreate(t *testing.T) {
	c := newContainer(t, func(spec *rspec.Spec) { spec.Process.Terminal = false })
	for delay, finished := time.Duration(0), false; !finished; delay += time.Millisecond + delay/10 {
		// Every process of the container inherits the pipe.
		reader, writer, err := os.Pipe()
		must(t, err)
		create := c.runtime("create", c.id)
		create.Stdout = writer
		must(t, errors.Join(create.Start(), writer.Close()))
		time.Sleep(delay)
		must(t, create.Process.Kill())
		finished = create.Wait() == nil
		if !finished && create.ProcessState.Exited() {
			t.Fatal("create failed by itself")
		}

		output, err := c.runtime("delete", "--force", c.id).CombinedOutput()
		must(t, reader.SetReadDeadline(time.Now().Add(patience)))
		_, readErr := reader.Read(make([]byte, 1))
		reader.Close()
		state, _ := os.ReadDir(c.state) // it may not have been made yet
		if cgroups := cgroupsOf(c.id); err != nil || os.IsTimeout(readErr) || len(state)+len(cgroups) > 0 {
			t.Fatalf("killed after %v: delete gives %v %s; processes: %v; state: %v; cgroups: %v", delay, err, output,
				readErr, state, cgroups)
		}
	}
}
