package named

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
)

var errInside = report.WithCode(report.CodeUnreachable,
	errors.New("named sandboxes cannot be reached from inside a sandbox"))

// explainInside gives the real reason for a failure to read the registry, if that is an enclosing sandbox.
func explainInside(err error) error {
	if errors.Is(err, fs.ErrPermission) && supervisor.InSandbox() {
		return errInside
	}
	return err
}

// List returns the sandboxes that are up, and says what became of those that no longer are.
func List() (up []control.SandboxInfo, ended []report.Notice, err error) {
	r := userRegistry()
	if r.state == "" && supervisor.InSandbox() {
		return nil, nil, errInside
	}
	up, ended, err = r.list("")
	return up, ended, explainInside(err)
}

// An endedError is the error for a sandbox that has ended by itself, and is cleaned up now.
type endedError struct{ notice report.Notice }

func (e endedError) Error() string { return e.notice.Text + "; `cordon up` makes a new one" }

// find returns the way to a sandbox of any release.
func find(name string) (*control.Dialer, control.SandboxInfo, error) {
	if err := checkName(name); err != nil {
		return nil, control.SandboxInfo{}, err
	}
	r := userRegistry()
	found, _ := r.read(name) // Without a record there is no address, and explainMissing says why.
	dialer, err := control.NewDialer(found.Sandbox)
	if err != nil {
		return nil, found.Sandbox, explainMissing(r, name, err)
	}
	return dialer, found.Sandbox, nil
}

// explainMissing says why a sandbox's socket could not be opened.
func explainMissing(r registry, name string, dialErr error) error {
	up, ended, err := r.list(name)
	var names []string
	for _, other := range up {
		names = append(names, other.Name)
	}
	switch isUp := slices.Contains(names, name); {
	case errors.Is(dialErr, control.ErrNeedsLinux):
		return dialErr
	case err != nil:
		return explainInside(err)
	case len(ended) > 0:
		return report.WithCode(report.CodeSandboxEnded, endedError{notice: ended[0]})
	case supervisor.InSandbox() && (r.state == "" || isUp):
		return errInside
	case isUp && errors.Is(dialErr, fs.ErrPermission):
		return report.WithCode(report.CodeUnreachable, fmt.Errorf(
			"the sandbox %s is closed to this process, which is confined, "+
				"or has another group or fewer rights than the one that made it", name))
	case isUp:
		return report.WithCode(report.CodeUnreachable, fmt.Errorf(
			"the sandbox %s cannot be reached: it is ending, it runs in another container or on another host, "+
				"or its record is damaged; removing %s ends it", name, r.dir(name)))
	case len(names) > 0:
		return report.WithCode(report.CodeNoSandbox,
			fmt.Errorf("no sandbox is called %s; these are up: %s", name, strings.Join(names, ", ")))
	default:
		return report.WithCode(report.CodeNoSandbox,
			fmt.Errorf("no sandbox is called %s, or it has ended; none is up, and `cordon up NAME` makes one", name))
	}
}

func isCurrent(info control.SandboxInfo) bool {
	return info.Version == buildinfo.Version && info.Address.Protocol == control.Version
}

// findCurrent refuses a sandbox of another release, whose restrictions are that release's.
func findCurrent(name string) (*control.Dialer, error) {
	dialer, info, err := find(name)
	if err != nil {
		return nil, err
	}
	if !isCurrent(info) {
		dialer.Close()
		return nil, report.WithCode(report.CodeVersionMismatch, fmt.Errorf(
			"the sandbox %s was made by another version of cordon (%.40s, and this is %s); "+
				"end it with `cordon down %[1]s`, and bring it up again",
			name, cmp.Or(info.Version, "unknown"), buildinfo.Version))
	}
	return dialer, nil
}

// IsQuiet reports whether a sandbox is up, and its policy asks for no notices.
func IsQuiet(name string) bool {
	if checkName(name) != nil {
		return false
	}
	found, _ := userRegistry().read(name)
	return found.Sandbox.Quiet
}

// Allow adds hosts, ports and paths to a sandbox.
func Allow(name string, more control.Allowance) ([]report.Notice, error) {
	dialer, err := findCurrent(name)
	if err != nil {
		return nil, err
	}
	defer dialer.Close()
	if dialer.IsStopped() {
		return nil, report.WithCode(report.CodeUnreachable,
			fmt.Errorf("the sandbox %s is stopped; continue it first, as with the shell's fg", name))
	}
	result, err := dialer.Allow(more)
	if err != nil {
		return nil, err
	}
	return result.NoticeDetails, nil
}

// Down ends a sandbox of any release, and returns once nothing is left of it.
func Down(name string) ([]report.Notice, error) {
	dialer, info, err := find(name)
	if ended, ok := errors.AsType[endedError](err); ok {
		return []report.Notice{ended.notice}, nil
	}
	if err != nil {
		return nil, err
	}
	defer dialer.Close()
	return end(dialer, info)
}

// end ends the very sandbox that dialer leads to, whichever has its name by now.
func end(dialer *control.Dialer, info control.SandboxInfo) ([]report.Notice, error) {
	result, err := dialer.Down()
	if errors.Is(err, control.ErrEnded) {
		return awaitRelease(info)
	}
	if err != nil {
		return nil, err
	}
	return result.NoticeDetails, nil
}

// awaitRelease waits for a supervisor that sends no report, and returns what it leaves in the registry.
func awaitRelease(info control.SandboxInfo) ([]report.Notice, error) {
	isSame := func(other control.SandboxInfo) bool { return other.Name == info.Name && other.PID == info.PID }
	deadline := time.Now().Add(2 * control.DownTimeout)
	for time.Now().Before(deadline) {
		up, ended, err := userRegistry().list(info.Name)
		if err != nil || !slices.ContainsFunc(up, isSame) {
			return ended, err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, fmt.Errorf("the sandbox %s does not end; its supervisor is process %d", info.Name, info.PID)
}
