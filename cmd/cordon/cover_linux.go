//go:build cover

// This file is only in the binary that scripts/cover builds.
//
// Go writes coverage counters to $GOCOVERDIR, which does not suit cordon: its inner
// processes have a fixed environment, and see the host's files read-only. A FIFO can be
// opened for writing even then, so each process sends its counters to one as a tar entry.

package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"runtime/coverage"
	"syscall"
	"time"
)

// coverFIFO is the FIFO's path, which is set at link time.
var coverFIFO string

// coverFD is negative in a process that cannot reach the FIFO.
var coverFD = openCoverFIFO()

// Go warns of a missing $GOCOVERDIR after this package's variables are set, and before
// its init functions run. Tests check stderr, so there is none in between.
var stderr = hideStderr()

func hideStderr() *os.File {
	file := os.Stderr
	os.Stderr = nil
	return file
}

func init() { os.Stderr = stderr }

// openCoverFIFO runs at the start, before the process restricts itself.
func openCoverFIFO() int {
	if os.Getenv("CORDON_SANDBOX") != "" {
		return -1 // The sandbox would report the attempt as a denial.
	}
	// O_RDWR does not wait for a reader.
	fd, _ := syscall.Open(coverFIFO, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	return fd
}

func end(status int) {
	if coverFD >= 0 {
		_ = sendCounters() // A failure only lowers the figures.
	}
	syscall.Exit(status) // Unlike os.Exit, this skips Go's own writing of the counters.
}

func sendCounters() error {
	var counters, entry bytes.Buffer
	if err := coverage.WriteCounters(&counters); err != nil {
		return err
	}
	// `go tool covdata` wants the binary's hash in the name. It follows the magic and the version.
	name := fmt.Sprintf("covcounters.%x.%d.%d", counters.Bytes()[8:24], os.Getpid(), time.Now().UnixNano())
	archive := tar.NewWriter(&entry)
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(counters.Len())}); err != nil {
		return err
	}
	if _, err := counters.WriteTo(archive); err != nil {
		return err
	}
	if err := archive.Flush(); err != nil {
		return err
	}
	// The lock keeps other processes' entries out of this one. Exiting releases it.
	if err := syscall.Flock(coverFD, syscall.LOCK_EX); err != nil {
		return err
	}
	_, err := entry.WriteTo(os.NewFile(uintptr(coverFD), coverFIFO))
	return err
}
