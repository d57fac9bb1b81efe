//go:build cgo

package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/ipc/headstart"
	"github.com/cordon-sandbox/cordon/internal/ipc/role"
	"github.com/cordon-sandbox/cordon/nsinit"
	ociruntime "github.com/cordon-sandbox/cordon/runtime"
)

// Every role but the supervisor needs the main thread, and only a lock taken in
// an init function is sure to get it.
func init() { runtime.LockOSThread() }

// playRole does the job that cordon started itself for, if it did. This comes
// before any parsing, which each stage of each start would otherwise pay for.
func playRole() (status int, played bool) {
	switch {
	case nsinit.IsReexec():
		nsinit.Reexec()
	case len(os.Args) == 1 && os.Args[0] == role.Keeper:
		return exitStatus(ociruntime.Keep()), true
	case len(os.Args) == 1 && os.Args[0] == role.Reaper:
		return exitStatus(nsinit.Reap()), true
	case len(os.Args) == 1 && os.Args[0] == role.Idle:
		return 0, true
	case len(os.Args) == 2 && os.Args[1] == role.Init:
		return exitStatus(nsinit.Serve()), true
	case len(os.Args) > 2 && os.Args[1] == role.Confine:
		err := nsinit.Confine(os.Args[2:])
		if errors.Is(err, nsinit.ErrAnswered) {
			err = nil
		}
		return exitStatus(&exit{status: statusOCIFailed, err: err}), true
	case len(os.Args) > 2 && os.Args[1] == role.Lookup:
		if err := nsinit.Lookup(os.Args[2:]); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v", role.Lookup, err)
			return statusOCIFailed, true
		}
		return 0, true
	}
	runtime.UnlockOSThread()
	return playPortableRole()
}

func ignoredSignals() []syscall.Signal { return nsinit.IgnoredSignals() }

func offerHeadStart() (drop func()) {
	headstart.Offer()
	return role.DropOffer
}

func dropHeadStart() { role.DropOffer() }
