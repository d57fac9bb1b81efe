package control

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cordon-sandbox/cordon/report"
)

// maxIdle bounds the connections that a Dialer keeps for reuse.
const maxIdle = 4

// DownTimeout is how long a supervisor may take to end before Down kills it. It is above
// the processes' grace period and the proxy's drain together.
const DownTimeout = 30 * time.Second

// A Dialer makes connections to one named sandbox. Any goroutine may use it.
type Dialer struct {
	info SandboxInfo
	// socket is an O_PATH handle, which keeps leading to this sandbox whatever becomes of its pid.
	socket *os.File

	mu     sync.Mutex
	idle   []*Conn
	closed bool
}

// NewDialer works for a sandbox of any release. Its error matches fs.ErrPermission for a process
// that may not look into the supervisor, such as another user's or one inside a sandbox.
func NewDialer(info SandboxInfo) (*Dialer, error) {
	socket, err := openSocket(info.Address)
	if err != nil {
		return nil, err
	}
	return &Dialer{info: info, socket: socket}, nil
}

// Dial returns a connection that was given to Reuse, or else a new one.
func (d *Dialer) Dial() (*Conn, error) {
	if conn := d.takeIdle(); conn != nil {
		return conn, nil
	}
	return connect(d.socket)
}

func (d *Dialer) takeIdle() *Conn {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.idle) == 0 {
		return nil
	}
	conn := d.idle[0]
	d.idle = d.idle[1:]
	return conn
}

// Reuse takes over a connection whose request is done.
func (d *Dialer) Reuse(conn *Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || conn.hungUp.Load() || len(d.idle) == maxIdle {
		conn.Close()
		return
	}
	d.idle = append(d.idle, conn)
}

// KeepRunning is for a wait on the supervisor, which keeps every time limit. Until stop is called, it
// continues that process now and then, in case it is stopped.
func (d *Dialer) KeepRunning() (stop func()) {
	const interval = 500 * time.Millisecond
	done := make(chan struct{})
	timer := time.AfterFunc(interval, func() {
		supervisor := d.findSupervisor()
		if supervisor == nil {
			return
		}
		defer supervisor.Release() //nolint:errcheck // It only closes a handle.
		for resume(supervisor) == nil {
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
		}
	})
	return sync.OnceFunc(func() {
		timer.Stop()
		close(done)
	})
}

// Allow adds hosts, ports and paths to the sandbox.
func (d *Dialer) Allow(more Allowance) (*report.Report, error) {
	conn, err := connect(d.socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer d.KeepRunning()()
	return Ask(conn, KindAllow, more, nil)
}

// IsStopped reports whether a signal has stopped the supervisor, which then answers nothing.
func (d *Dialer) IsStopped() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.info.PID)) // One that has ended is not stopped.
	return strings.Contains(string(status), "\nState:\tT")
}

// Status returns the sandbox's SandboxInfo as it is now. It gives up after a while.
func (d *Dialer) Status() (info SandboxInfo, err error) {
	const patience = 5 * time.Second
	conn, err := connect(d.socket)
	if err != nil {
		return info, err
	}
	defer conn.Close()
	defer time.AfterFunc(patience, conn.Hangup).Stop()
	_, err = Ask(conn, KindStatus, nil, &info)
	return info, err
}

// Down ends the sandbox, even if its supervisor is stopped, and returns once that has exited.
// ErrEnded means that the sandbox has ended, or is about to, and that no report will come.
// A supervisor that speaks another Version is ended that way, by SIGTERM.
func (d *Dialer) Down() (*report.Report, error) {
	speaksOurs := d.info.Address.Protocol == Version
	if supervisor := d.findSupervisor(); supervisor != nil {
		// These fail only if the supervisor has exited.
		_ = resume(supervisor)
		killer := time.AfterFunc(DownTimeout, func() { _ = supervisor.Kill() })
		defer killer.Stop()
		if !speaksOurs {
			_ = supervisor.Signal(syscall.SIGTERM)
		}
	}
	if !speaksOurs {
		return nil, ErrEnded
	}
	conn, err := connect(d.socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	result, err := Ask(conn, KindDown, nil, nil)
	if err != nil {
		return nil, err
	}
	_, _ = conn.Receive() // The connection ends when the supervisor exits.
	return result, nil
}

// findSupervisor returns nil unless the sandbox's pid still is its supervisor's.
func (d *Dialer) findSupervisor() *os.Process {
	if !strings.HasPrefix(d.info.Address.Path, fmt.Sprintf("/proc/%d/", d.info.PID)) {
		return nil
	}
	process, err := os.FindProcess(d.info.PID)
	if err != nil {
		return nil
	}
	// An address that leads to the socket after FindProcess shows that it found the right process.
	socket, err := openSocket(d.info.Address)
	if err != nil {
		return nil
	}
	socket.Close()
	return process
}

// Close lets go of the sandbox, which stays up.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.idle {
		conn.Close()
	}
	d.idle = nil
	d.closed = true
	d.socket.Close()
}
