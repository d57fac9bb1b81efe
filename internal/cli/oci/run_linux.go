//go:build cgo

package oci

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/report"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

func runCommand() subcommand {
	var dir string
	var options ociruntime.RunOptions
	run := func(r ociruntime.Runtime, arg string) error {
		status, err := runFileOrID(r, arg, dir, options)
		if err != nil {
			return err
		}
		return &ui.Exit{Status: status}
	}
	own := append(createFlags(&dir, &options.CreateOptions),
		flags.Switch("detach", "return once the container runs", &options.Detach, "d"),
		flags.Switch("keep", "leave the stopped container for delete", &options.Keep),
		flags.Switch("no-subreaper", "leave the container's orphans to another reaper", &options.NoSubreaper),
	)
	s := idCommand("run", "run a spec file; or create and start a bundle's container", run, own...)
	s.argsUsage = "SPEC.json | ID"
	return s
}

func runFileOrID(r ociruntime.Runtime, arg, dir string, options ociruntime.RunOptions) (int, error) {
	go ociruntime.Warm()
	info, err := os.Stat(arg)
	isFile := dir == "" && err == nil && !info.IsDir()
	file := filepath.Join(dir, specs.ConfigName)
	if isFile || dir == "" && strings.Contains(arg, "/") {
		file = arg // No id has a slash, so this names what is missing.
	}
	bundle, err := specs.LoadBundle(file)
	switch {
	case errors.Is(err, specs.ErrNoSpec) && file != arg && dir == "":
		return 0, fmt.Errorf("%s is no file, so it is taken for an id: %w", arg, err)
	case err != nil:
		return 0, err
	case bundle.IsSandbox() && options == ociruntime.RunOptions{}:
		return runSandboxSpec(bundle)
	case bundle.IsSandbox():
		return 0, fmt.Errorf("%s is a sandbox's spec, which runs with none of run's flags", file)
	case isFile:
		return r.RunAnonymous(bundle, options)
	default:
		return r.Run(arg, bundle, options)
	}
}

func runSandboxSpec(bundle *specs.Bundle) (int, error) {
	result := ui.Run(ui.NewSession(), supervisor.SpecRunner(bundle.Spec), control.Request{}, false)
	if result.Outcome == report.SetupFailed {
		return 0, fmt.Errorf("%s: %s", bundle.Path, result.Error)
	}
	return result.ExitCode, nil
}
