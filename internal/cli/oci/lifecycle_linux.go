//go:build cgo

package oci

import (
	"github.com/cordon-sandbox/cordon/internal/cli/flags"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func startCommand() subcommand {
	return idCommand("start", "let a created container's process run", ociruntime.Runtime.Start)
}

func pauseCommand() subcommand {
	return idCommand("pause", "freeze every process of a container", ociruntime.Runtime.Pause)
}

func resumeCommand() subcommand {
	return idCommand("resume", "thaw a paused container", ociruntime.Runtime.Resume)
}

func deleteCommand() subcommand {
	var force bool
	return idCommand("delete", "remove a container's state and cgroup", func(r ociruntime.Runtime, id string) error {
		return r.Delete(id, force)
	}, flags.Switch("force", "kill it if it is running; an unknown id is no error", &force, "f"))
}
