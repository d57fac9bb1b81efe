//go:build !linux || !cgo

package cli

import "errors"

// This build has neither libcontainer nor cordon's C code, so nothing starts these roles.

var keeperMain, reaperMain, initMain = noEngine, noEngine, noEngine

var libcontainerInit, confineMain, lookupMain = noEngine, noEngine, noEngine

func noEngine([]string) error {
	return errors.New("this role needs Linux, and a cordon built with cgo")
}

func isLibcontainerInit([]string) bool { return false }
func offerHeadStart()                  {}
func dropHeadStart()                   {}
