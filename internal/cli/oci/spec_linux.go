//go:build cgo

package oci

import (
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func specCommand() subcommand {
	var dir string
	var rootless bool
	return subcommand{
		name:  "spec",
		usage: "write a config.json to start from, which runs sh in ./rootfs",
		flags: []cli.Flag{bundleFlag(&dir), flags.Switch("rootless", "write one that needs no root", &rootless)},
		do:    func(ociruntime.Runtime, cli.Args) error { return ociruntime.WriteExampleSpec(dir, rootless) },
	}
}
