//go:build race

package main

import (
	"runtime"
	"syscall"
)

// end keeps the race detector's verdict, and spares each of cordon's processes its second of sleep.
func end(status int) {
	if runtime.RaceErrors() > 0 {
		status = 66
	}
	syscall.Exit(status)
}
