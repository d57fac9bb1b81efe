//go:build cgo

package main

import (
	"github.com/urfave/cli/v2"

	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func featuresVerb() verb {
	return verb{
		name: "features", usage: "print what this build supports, as JSON",
		do: func(ociruntime.Runtime, cli.Args) error { return printJSON(ociruntime.Features(), "    ") },
	}
}
