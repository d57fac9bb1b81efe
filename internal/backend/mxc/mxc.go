package mxc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/internal/backend/native"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/report"
)

// LauncherVariable names wxc-exec.exe, if that does not lie beside cordon.
const LauncherVariable = "CORDON_WXC_EXEC"

// Backend implements backend.Backend.
type Backend struct{}

// Name implements backend.Backend.
func (Backend) Name() plan.Backend { return plan.MXC }

func thisHost(scratch backend.Scratch, has features) host {
	return host{
		features:   has,
		id:         filepath.Base(string(scratch)),
		scratch:    string(scratch),
		systemRoot: cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`),
		preview:    runtime.GOOS != "windows",
		children:   readDirNames,
	}
}

func readDirNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Describe returns the config that wxc-exec would read on the newest Windows.
func (Backend) Describe(p *plan.Plan, args []string) ([]byte, error) {
	scratch := backend.Scratch(filepath.Join(cmp.Or(string(p.State), os.TempDir()), "tmp", "cordon-private"))
	env := p.Override(scratch.Environ(p, p.Environ(plan.MXC, backend.DefaultCaches(p)...)), p.Routes.ProxyEnv...)
	newest := features{DeniesPaths: true, EnumeratesPaths: true, OpensLoopback: true}
	return thisHost(scratch, newest).encode(p, backend.Command{Args: args, Env: env, Dir: p.Dir})
}

// Open implements backend.Backend.
func (Backend) Open(ctx context.Context, resolve func() (*plan.Plan, error)) (backend.Sandbox, error) {
	if runtime.GOOS != "windows" {
		return nil, backend.NeedsSystem(plan.MXC, "Windows")
	}
	launcher, err := findLauncher()
	if err != nil {
		return nil, err
	}
	has, err := probe(ctx, launcher)
	if err != nil {
		return nil, err
	}
	p, err := resolve()
	if err != nil {
		return nil, err
	}
	return open(p, launcher, has)
}

func open(p *plan.Plan, launcher string, has features) (backend.Sandbox, error) {
	// Its directory matters too, since it loads libraries from there.
	for _, path := range []string{launcher, filepath.Dir(launcher)} {
		if rule := p.Rules.At(path); rule.Access == plan.Write {
			return nil, fmt.Errorf("the command could change %s, which confines the next one; move that out of %s",
				launcher, rule.Path)
		}
	}
	// A config holds the command's variables, so all lie in one directory that no sandbox sees.
	temporary, configs := filepath.Join(string(p.State), "tmp"), filepath.Join(string(p.State), "launch")
	if p.State == "" || !p.Rules.At(configs).Hides() {
		return nil, errors.New("cordon has no folder that is hidden from the command; " +
			"point XDG_STATE_HOME at one that no rule grants")
	}
	if err := errors.Join(os.MkdirAll(temporary, 0o700), os.MkdirAll(configs, 0o700)); err != nil {
		return nil, err
	}
	scratch := backend.NewScratch(temporary)
	h := thisHost(scratch, has)
	file := filepath.Join(configs, h.id, "config.json")
	sb, err := native.New(plan.MXC, p, scratch, func(c backend.Command, program string) (*exec.Cmd, error) {
		if err := checkProgram(program); err != nil {
			return nil, err
		}
		c.Args = append([]string{program}, c.Args[1:]...)
		text, err := h.encode(p, c)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(file, text, 0o600); err != nil {
			return nil, err
		}
		// Open asked about the host, before there was a Plan. This asks about the config.
		if _, err := probe(context.Background(), launcher, "--config", file); err != nil {
			return nil, err
		}
		return exec.Command(launcher, "--config", file), nil
	})
	if err != nil {
		return nil, err
	}
	if err := sb.Mkdir(filepath.Dir(file)); err != nil {
		sb.Close()
		return nil, err
	}
	return sb, nil
}

// findLauncher looks neither in PATH nor in the working directory, where a planted file could pose as it.
func findLauncher() (string, error) {
	self, err := os.Executable()
	path := cmp.Or(os.Getenv(LauncherVariable), filepath.Join(filepath.Dir(self), "wxc-exec.exe"))
	if !filepath.IsAbs(path) {
		return "", errors.Join(err, fmt.Errorf("%s must be an absolute path", LauncherVariable))
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", &backend.Unavailable{
			Refused: "MXC",
			Err:     err,
			Remedy: "put wxc-exec.exe, from npm's @microsoft/mxc-sdk, beside cordon, or name it in " +
				LauncherVariable,
		}
	}
	return path, nil
}

// checkProgram refuses a program from the Microsoft Store, since the launcher's own refusal would pass for its status.
func checkProgram(path string) error {
	if !strings.Contains(fold(path), fold(`\WindowsApps\`)) {
		return nil
	}
	return report.WithCode(report.CodeNotExecutable,
		fmt.Errorf("%s is from the Microsoft Store, and cannot start in a sandbox; use its own installer", path))
}

// probe asks the launcher whether it can confine a command on this host.
func probe(ctx context.Context, launcher string, args ...string) (features, error) {
	answer, err := exec.CommandContext(ctx, launcher, append([]string{"--probe"}, args...)...).Output()
	if err != nil {
		return features{}, unavailable(err)
	}
	has, err := checkTier(answer)
	if err != nil {
		return has, unavailable(err)
	}
	return has, nil
}

func unavailable(err error) error {
	return &backend.Unavailable{
		Refused: "the process security environment",
		Err:     err,
		Remedy:  "it needs Windows 11 24H2 or later, with the updates of August 2026",
	}
}

// checkTier accepts only the tier that edits no ACL, and only if that can deny a path.
func checkTier(answer []byte) (has features, _ error) {
	var found struct {
		Tier, Error           string
		NeedsDaclAugmentation *bool
		Probes                features
	}
	switch err := json.Unmarshal(answer, &found); {
	case err != nil:
		return has, fmt.Errorf("wxc-exec answered %.200q", strings.TrimSpace(string(answer)))
	case found.Error != "":
		return has, errors.New(found.Error)
	case found.Tier != "base-container", found.NeedsDaclAugmentation == nil, *found.NeedsDaclAugmentation:
		return has, fmt.Errorf("the tier on offer, %q, may edit the ACLs of your files", found.Tier)
	case !found.Probes.DeniesPaths:
		return has, errors.New("it cannot deny paths here")
	default:
		return found.Probes, nil
	}
}
