//go:build cgo

package nsinit

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

func TestSpawnFindsAProgramAsExecvpDoes(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir) // This restores the directory, which spawn changes.
	umask := unix.Umask(0o022)
	defer unix.Umask(umask)
	for name, file := range map[string]struct {
		text string
		mode os.FileMode
	}{
		"first/shadowed":  {"#!/bin/sh\nexit 1", 0o600},
		"second/shadowed": {"#!/bin/sh\nexit 2", 0o700},
		"first/plain":     {"exit 3", 0o700},
		"here":            {"#!/bin/sh\nexit 4", 0o700},
		"first/closed":    {"exit 5", 0o600},
		"first/foreign":   {"\x7fELF\x00", 0o700},
		"first/orphan":    {"#!/no/such/shell", 0o700},
	} {
		testhost.Must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		testhost.Must(t, os.WriteFile(name, []byte(file.text), file.mode))
	}
	for name, want := range map[string]struct {
		status int
		cause  private.Cause
	}{
		"shadowed":    {status: 2},
		"plain":       {status: 3},
		"here":        {status: 4},
		"first/plain": {status: 3},
		"closed":      {cause: private.CauseNotExecutable},
		"foreign":     {cause: private.CauseNotExecutable},
		"orphan":      {cause: private.CauseNotFound},
		"first":       {cause: private.CauseNotFound},
		"./missing":   {cause: private.CauseNotFound},
	} {
		request := &private.Start{
			Args: []rawtext.String{rawtext.String(name)},
			Env:  []rawtext.String{"PATH=first:second:"},
			Dir:  rawtext.String(dir),
		}
		// A fork from C must do as Go's does.
		for _, fork := range []forkFunc{syscall.ForkExec, forkWith(nil, nil)} {
			pid, err := spawn(fork, request, []*os.File{os.Stdin, os.Stdout, os.Stderr}, nil)
			var status unix.WaitStatus
			if err == nil {
				_, err = unix.Wait4(pid, &status, 0, nil)
			}
			if private.CauseOf(err) != want.cause || status.ExitStatus() != want.status {
				t.Errorf("%s: got status %d and %v, want %+v", name, status.ExitStatus(), err, want)
			}
		}
	}
}

func TestInheritedFilesKeepTheirNumbers(t *testing.T) {
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr, os.Stdout, os.Stdin}
	want := []uintptr{0, 1, 2, noFile, 1, noFile, noFile, 0}
	if got := descriptorTable(files, []int{4, 7}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyTheAskedStreamsAreTheTerminal(t *testing.T) {
	tty := os.Stdin
	got := withTerminal([3]bool{false, true, false}, tty, []*os.File{os.Stdout, os.Stderr})
	if !slices.Equal(got, []*os.File{os.Stdout, tty, os.Stderr}) {
		t.Errorf("got %v", got)
	}
}

func TestAReopenedInputSharesItsOffsetAtBothEnds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "input")
	testhost.Must(t, os.WriteFile(path, []byte("abc"), 0o600))
	input, err := os.Open(path)
	testhost.Must(t, err)
	defer input.Close()
	output, err := os.OpenFile(path, os.O_WRONLY, 0)
	testhost.Must(t, err)
	defer output.Close()
	expectNext := func(from io.Reader, want byte) {
		t.Helper()
		var got [1]byte
		if _, err := from.Read(got[:]); err != nil || got[0] != want {
			t.Errorf("read %q, %v; want %q", got, err, want)
		}
	}

	expectNext(input, 'a')
	streams, reopened := reopenStreams([]*os.File{input, output})
	if len(reopened) != 1 || streams[0] == input || streams[1] != output {
		t.Fatalf("got %v and %v", streams, reopened)
	}
	expectNext(streams[0], 'b')
	reopened[0].release()
	expectNext(input, 'c')
}

func TestAMarkLastsUntilItIsRestored(t *testing.T) {
	var limit unix.Rlimit
	testhost.Must(t, unix.Getrlimit(unix.RLIMIT_LOCKS, &limit))
	if limit.Max < firstMark+markCount {
		t.Skip("the hard limit on locks leaves no room for marks")
	}
	self := os.Getpid()
	restore := markOf(1).setOnSelf()
	if !markOf(1).isOn(self) || markOf(2).isOn(self) {
		t.Error("the process does not have just its own mark")
	}
	restore()
	if markOf(1).isOn(self) {
		t.Error("the mark is left")
	}
}
