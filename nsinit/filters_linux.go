//go:build cgo

package nsinit

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// shieldServer adds what a server needs that outlasts its commands, to the thread
// that starts them.
func shieldServer(killable bool) error {
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return err
	}
	filter, err := seccomp.Compile(seccomp.Shield(arch, seccomp.Server{Process: unix.Getpid(), Thread: unix.Gettid(), Killable: killable}), arch)
	if err != nil {
		return err
	}
	return filter.LoadOnThread()
}

// loadWatching binds the calling thread, and sends the supervisor the listener. If
// there can be none, it loads the plain filter.
func loadWatching(conn *private.Conn, watching, plain seccomp.Program) error {
	listener, err := watching.LoadListening()
	if err == nil {
		defer listener.Close()
		return conn.Send(private.Message{Listening: &private.Listening{}, Files: []*os.File{listener}})
	}
	why := err.Error()
	if errors.Is(err, unix.EBUSY) {
		why = "an outer sandbox watches system calls already, and Linux allows only one"
	}
	return errors.Join(plain.LoadOnThread(), conn.Send(private.Message{Listening: &private.Listening{Error: why}}))
}
