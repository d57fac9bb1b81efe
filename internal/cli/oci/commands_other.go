//go:build !linux || !cgo

package oci

import "github.com/urfave/cli/v2"

// Commands returns the subcommands, which read o when they run.
func (o *Options) Commands() []*cli.Command {
	return o.unsupported("needs Linux, and a cordon built with cgo",
		"checkpoint", "create", "delete", "events", "exec", "features", "kill", "list", "pause", "ps",
		"restore", "resume", "run", "spec", "start", "state", "update")
}

// LibseccompVersion returns that of the library in this build, or "" if it has none.
func LibseccompVersion() string { return "" }
