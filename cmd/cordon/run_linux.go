//go:build cgo

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/supervisor"
	"github.com/cordon-sandbox/cordon/internal/supervisor/foreground"
	"github.com/cordon-sandbox/cordon/report"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
	"github.com/cordon-sandbox/cordon/specs"
)

func runVerb() verb {
	var dir string
	var options ociruntime.RunOptions
	v := idVerb("run", "run a spec file; or create and start a bundle's container", func(r ociruntime.Runtime, arg string) error {
		status, err := runFileOrID(r, arg, dir, options)
		if err != nil {
			return err
		}
		return &exit{status: status}
	}, append(createFlags(&dir, &options.CreateOptions),
		switchFlag("detach", "return once the container runs", &options.Detach, "d"),
		switchFlag("keep", "leave the stopped container for delete", &options.Keep),
		switchFlag("no-subreaper", "leave the container's orphans to another reaper", &options.NoSubreaper),
	)...)
	v.argsUsage = "SPEC.json | ID"
	return v
}

func runFileOrID(r ociruntime.Runtime, arg, dir string, options ociruntime.RunOptions) (int, error) {
	go ociruntime.Warm()
	info, err := os.Stat(arg)
	isFile := dir == "" && err == nil && !info.IsDir()
	file := filepath.Join(dir, specs.ConfigName)
	if isFile || dir == "" && strings.Contains(arg, "/") {
		file = arg // no id has a slash, so this names what is missing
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
	result := runInForeground(&foreground.Session{Ignored: ignoredSignals()}, supervisor.SpecRunner(bundle.Spec), control.Request{}, false)
	if result.Outcome == report.SetupFailed {
		return 0, fmt.Errorf("%s: %s", bundle.Path, result.Error)
	}
	return result.ExitCode, nil
}
