package doctor

import (
	"context"
	"encoding/json"
	"errors"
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
	// In a sandbox there may be no sockets, and then those walls go untried.
	if listener, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
		defer listener.Close()
		f.Address = listener.Addr().String()
	}
	defer listen(f.path(earlySocket))()
	host := plan.ThisHost(f.path(workspace))
	p, err := f.plan(host)
	if err != nil {
		return t, err
	}
	box, err := b.Open(ctx, func() (*plan.Plan, error) { return p, nil })
	if err != nil {
		return t, err
	}
	defer listen(f.path(lateSocket))()
	inside, err := runProbe(box, p, host.Executable, f)
	if box.Close(); err != nil {
		return t, fmt.Errorf("the probe did not run: %w", err)
	}
	t = trial{held: map[plan.Feature]bool{}, gaps: box.Info().Gaps}
	for _, a := range acts {
		// An act that fails outside too shows nothing.
		if a.wanted || a.try(f) == nil {
			t.held[a.wall] = inside[a.wall] == a.wanted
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
	f.PidNamespace, _ = os.Readlink("/proc/self/ns/pid") // a kernel without them has one
	if runtime.GOOS == "linux" {
		f.ProcName, err = os.Readlink("/proc/self")
	}
	if err == nil {
		f.Home, err = filepath.EvalSymlinks(home)
	}
	for _, file := range []string{key, note, guarded, cached, movable} {
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(f.path(file)), 0o700), os.WriteFile(f.path(file), nil, 0o600))
		}
	}
	return f, err
}

// plan owes nothing to the user's policy or variables. The limits are there to
// see whether they can be had.
func (f fixture) plan(host plan.Host) (*plan.Plan, error) {
	host.Home, host.AccountHome, host.CallerDir = f.Home, "", host.Dir
	host.Environ = []string{"HOME=" + f.Home}
	limits := policy.Limits{Memory: 1 << 30, Pids: 1000, CPUs: 1}
	if host.System == plan.Windows {
		host.Environ = append(host.Environ, "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
		limits.CPUs = 0 // a host that has no such cap would fail the whole probe
	}
	return plan.Resolve(policy.Policy{
		BestEffort: new(true),
		Files:      policy.Files{Workspace: host.Dir, Read: []string{host.Executable}},
		Limits:     limits,
	}, host, plan.Options{Environ: host.Environ})
}

// runProbe returns which acts succeeded inside.
func runProbe(box backend.Sandbox, p *plan.Plan, executable string, f fixture) (succeeded map[plan.Feature]bool, err error) {
	encoded, err := json.Marshal(f)
	if err != nil {
		return nil, err
	}
	answers, output, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer answers.Close()
	_, err = box.Start(backend.Command{
		Args: []string{executable, role.Probe, string(encoded)}, Env: box.Environ(p), Dir: f.path(workspace),
		Streams: [3]*os.File{output, output, output}, Only: true,
	})
	output.Close()
	if err != nil {
		return nil, err
	}
	// Not every system's pipes have deadlines.
	defer time.AfterFunc(probeTimeout, func() { answers.Close() }).Stop()
	text, err := io.ReadAll(answers)
	if err == nil && json.Unmarshal(text, &succeeded) != nil {
		err = fmt.Errorf("it said %.200q", text)
	}
	return succeeded, err
}
