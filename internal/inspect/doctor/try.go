package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/policy"
)

const probeTimeout = time.Minute

// try runs the probe in a sandbox around a home directory of its own.
func try(ctx context.Context, b backend.Backend) (t trial, err error) {
	var home string
	for _, parent := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"} {
		if home, err = os.MkdirTemp(parent, "cordon-doctor-"); err == nil {
			break
		}
	}
	if err != nil {
		return t, fmt.Errorf("make a folder for the probe: %w; TMPDIR moves it", err)
	}
	defer state.RemoveAll(home) //nolint:errcheck // It is this process's own.
	f, err := newFixture(home)
	if err != nil {
		return t, err
	}
	// In a sandbox there may be no sockets, and then those features are not probed.
	if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		defer listener.Close()
		f.Address = listener.Addr().String()
	}
	closeEarly := listen(f.path(earlySocket))
	defer closeEarly()
	host := hostfs.Current(f.path(workspace))
	p, err := f.plan(host)
	if err != nil {
		return t, err
	}
	sb, err := b.Open(ctx, func() (*plan.Plan, error) { return p, nil })
	if err != nil {
		return t, err
	}
	closeLate := listen(f.path(lateSocket))
	defer closeLate()
	var inside map[plan.Feature]bool
	if err = supervisor.Listen(sb, b.Name(), p); err == nil {
		inside, err = runProbe(sb, p, host.Executable, f)
	}
	sb.Close()
	if err != nil {
		return t, fmt.Errorf("the probe did not run: %w", err)
	}
	t = trial{held: map[plan.Feature]bool{}, gaps: sb.Info().Gaps}
	for _, c := range checks {
		// An operation that also fails outside the sandbox proves nothing.
		if c.wanted || c.try(f) == nil {
			t.held[c.feature] = inside[c.feature] == c.wanted
		}
	}
	return t, nil
}

func listen(path string) (stop func()) {
	listener, err := net.Listen("unix", path)
	if err != nil {
		return func() {}
	}
	return func() { listener.Close() }
}

func newFixture(home string) (f fixture, err error) {
	f = fixture{Pid: os.Getpid()}
	f.PidNamespace, _ = os.Readlink("/proc/self/ns/pid") // Without that link, all processes share one.
	if runtime.GOOS == "linux" {
		if f.ProcName, err = os.Readlink("/proc/self"); err != nil {
			return f, err
		}
	}
	if f.Home, err = filepath.EvalSymlinks(home); err != nil {
		return f, err
	}
	for _, file := range []string{key, note, guarded, cached, movable} {
		if err := os.MkdirAll(filepath.Dir(f.path(file)), 0o700); err != nil {
			return f, err
		}
		if err := os.WriteFile(f.path(file), nil, 0o600); err != nil {
			return f, err
		}
	}
	return f, nil
}

// plan does not depend on the user's policy or variables. The limits are there to
// see whether they can be had.
func (f fixture) plan(host hostfs.Host) (*plan.Plan, error) {
	host.Home = f.Home
	host.AccountHome = ""
	host.CallerDir = host.Dir
	host.Environ = []string{"HOME=" + f.Home}
	limits := policy.Limits{Memory: 1 << 30, Pids: 1000, CPUs: 1}
	if host.System == hostfs.Windows {
		host.Environ = append(host.Environ, "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
		limits.CPUs = 0 // A host that cannot limit CPUs would fail the whole probe.
	}
	return plan.Resolve(policy.Policy{
		BestEffort: new(true),
		Files:      policy.Files{Workspace: host.Dir, Read: []string{host.Executable}},
		Limits:     limits,
	}, host, plan.Options{Environ: host.Environ})
}

// runProbe returns which checks succeeded inside.
func runProbe(sb backend.Sandbox, p *plan.Plan, executable string, f fixture) (map[plan.Feature]bool, error) {
	encoded, err := json.Marshal(f)
	if err != nil {
		return nil, err
	}
	answers, output, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer answers.Close()
	_, err = sb.Start(backend.Command{
		Args: []string{executable, role.Probe, string(encoded)}, Env: sb.Environ(p), Dir: f.path(workspace),
		Streams: [3]*os.File{output, output, output}, Only: true,
	})
	output.Close()
	if err != nil {
		return nil, err
	}
	// Not every system's pipes have deadlines.
	timeout := time.AfterFunc(probeTimeout, func() { answers.Close() })
	defer timeout.Stop()
	text, err := io.ReadAll(answers)
	if err != nil {
		return nil, err
	}
	var succeeded map[plan.Feature]bool
	if err := json.Unmarshal(text, &succeeded); err != nil {
		return nil, fmt.Errorf("it said %.200q", text)
	}
	return succeeded, nil
}
