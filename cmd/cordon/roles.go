package main

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/inspect/doctor"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/internal/network/proxy"
)

// playPortableRole does the jobs that cordon has inside a sandbox on every system.
func playPortableRole() (status int, played bool) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == role.Probe:
		return exitStatus(doctor.Probe(os.Args[2])), true
	case len(os.Args) == 5 && os.Args[1] == role.Connect:
		return exitStatus(proxy.Connect(os.Args[2], os.Args[3], os.Args[4], os.Stdin, os.Stdout)), true
	default:
		return 0, false
	}
}
