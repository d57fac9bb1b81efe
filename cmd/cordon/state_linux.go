//go:build cgo

package main

import (
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func stateVerb() verb {
	return idVerb("state", "print a container's state as JSON", func(r ociruntime.Runtime, id string) error {
		state, err := r.State(id)
		if err != nil {
			return err
		}
		return printJSON(state, "  ")
	})
}
