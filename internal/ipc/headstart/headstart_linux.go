package headstart

// #cgo CFLAGS: -Wall
// #include "headstart_linux.h"
import "C"

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/role"
)

// Offer lets role.Start take the early process, if there is one and it is the one that is
// wanted. role.DropOffer must follow before this process ends.
func Offer() {
	if C.cordon_early_pid != 0 {
		role.Offer(int(C.cordon_early_pid), os.NewFile(uintptr(C.cordon_early_socket), "socket"), identify)
	}
}

// identify waits for the early process to say which role it has become, and in which new namespaces.
func identify() (name string, namespaces uintptr) {
	pipe := os.NewFile(uintptr(C.cordon_early_outcome), "outcome")
	defer pipe.Close()
	outcome, _ := io.ReadAll(pipe) // What is cut short names no role.
	switch string(outcome) {
	case string(rune(C.CORDON_EARLY_KEEPER)):
		return role.Keeper, unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	case string(rune(C.CORDON_EARLY_KEEPER_AS_ROOT)):
		return role.Keeper, unix.CLONE_NEWNS
	case string(rune(C.CORDON_EARLY_REAPER)):
		return role.Reaper, 0
	default:
		return "", 0
	}
}
