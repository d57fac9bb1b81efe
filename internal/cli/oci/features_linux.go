//go:build cgo

package oci

import (
	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func featuresCommand() subcommand {
	return subcommand{
		name:  "features",
		usage: "print what this build supports, as JSON",
		do:    func(ociruntime.Runtime, cli.Args) error { return ui.PrintJSON(ociruntime.Features(), "    ") },
	}
}
