//go:build !linux || !cgo

package cli

import "errors"

// This build has neither libcontainer nor cordon's C code, so nothing starts these roles.

var keeperMain, reaperMain, initMain = unavailable, unavailable, unavailable

var libcontainerInit, confineMain, lookupMain = unavailable, unavailable, unavailable

func unavailable([]string) error {
	return errors.New("this role needs Linux, and a cordon built with cgo")
}

func isLibcontainerInit([]string) bool { return false }
func offerHeadStart()                  {}
func dropHeadStart()                   {}
