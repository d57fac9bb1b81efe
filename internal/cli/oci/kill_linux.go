//go:build cgo

package oci

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func killCommand() subcommand {
	var all bool
	return subcommand{
		name:      "kill",
		usage:     "signal a container's first process, by default with TERM",
		argsUsage: "ID [SIGNAL]",
		minArgs:   1,
		maxArgs:   2,
		flags: []cli.Flag{
			flags.Switch("all", "a stopped container is no error; engines still pass this", &all, "a"),
		},
		do: func(r ociruntime.Runtime, args cli.Args) error {
			signal, err := parseSignal(cmp.Or(args.Get(1), "TERM"))
			if err != nil {
				return err
			}
			if err := r.Kill(args.First(), signal); !all || !errors.Is(err, ociruntime.ErrNotRunning) {
				return err
			}
			return nil
		},
	}
}

func parseSignal(name string) (unix.Signal, error) {
	if number, err := strconv.Atoi(name); err == nil {
		return unix.Signal(number), nil
	}
	if signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG")); signal != 0 {
		return signal, nil
	}
	return 0, fmt.Errorf("unknown signal %q; give a name such as TERM, or a number", name)
}
