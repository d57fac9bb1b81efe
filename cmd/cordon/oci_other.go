//go:build !linux || !cgo

package main

import "github.com/urfave/cli/v2"

func ociCommands(o *ociOptions) []*cli.Command {
	return refusingCommands(o, "needs Linux, and a cordon built with cgo",
		"checkpoint", "create", "delete", "events", "exec", "features", "kill", "list", "pause", "ps", "restore", "resume",
		"run", "spec", "start", "state", "update")
}

func libseccompVersion() string { return "" }
