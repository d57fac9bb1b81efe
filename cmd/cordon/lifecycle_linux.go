//go:build cgo

package main

import (
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

func startVerb() verb {
	return idVerb("start", "let a created container's process run", ociruntime.Runtime.Start)
}

func pauseVerb() verb {
	return idVerb("pause", "freeze every process of a container", ociruntime.Runtime.Pause)
}

func resumeVerb() verb {
	return idVerb("resume", "thaw a paused container", ociruntime.Runtime.Resume)
}

func deleteVerb() verb {
	var force bool
	return idVerb("delete", "remove a container's state and cgroup", func(r ociruntime.Runtime, id string) error {
		return r.Delete(id, force)
	}, switchFlag("force", "kill it if it is running; an unknown id is no error", &force, "f"))
}
