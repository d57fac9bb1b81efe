//go:build linux

// Landlock-abi prints the kernel's Landlock ABI, or 0. It asks the kernel itself,
// so that a guest's identity does not rest on the code under test.
package main

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func main() {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		abi = 0
	}
	fmt.Println(abi)
}
