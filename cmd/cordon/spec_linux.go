//go:build cgo

package main

import (
	"github.com/urfave/cli/v2"

	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func specVerb() verb {
	var dir string
	var rootless bool
	return verb{
		name: "spec", usage: "write a config.json to start from, which runs sh in ./rootfs",
		flags: []cli.Flag{bundleFlag(&dir), switchFlag("rootless", "write one that needs no root", &rootless)},
		do:    func(ociruntime.Runtime, cli.Args) error { return ociruntime.WriteExampleSpec(dir, rootless) },
	}
}
