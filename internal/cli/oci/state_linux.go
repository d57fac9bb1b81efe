//go:build cgo

package oci

import (
	"github.com/cordon-sandbox/cordon/internal/cli/ui"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func stateCommand() subcommand {
	return idCommand("state", "print a container's state as JSON", func(r ociruntime.Runtime, id string) error {
		state, err := r.State(id)
		if err != nil {
			return err
		}
		return ui.PrintJSON(state, "  ")
	})
}
