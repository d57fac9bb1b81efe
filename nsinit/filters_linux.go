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

// loadServerProtection adds the filter that keeps one command of a named sandbox from harming later ones
// through this process. It applies to the calling thread, which must be the one that starts commands.
func loadServerProtection(killable bool) error {
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	if err != nil {
		return err
	}
	self := seccomp.Server{Process: unix.Getpid(), Thread: unix.Gettid(), Killable: killable}
	filter, err := seccomp.Compile(seccomp.ProtectServer(arch, self), arch)
	if err != nil {
		return err
	}
	return filter.LoadOnThread()
}

// loadListening puts the calling thread under the listening filter, and sends the supervisor its listener.
// If there can be no listener, it loads the plain filter and tells the supervisor why.
func loadListening(conn *private.Conn, listening, plain seccomp.Program) error {
	listener, err := listening.LoadListening()
	if err == nil {
		defer listener.Close()
		return conn.Send(private.Message{Listening: &private.Listening{}, Files: []*os.File{listener}})
	}
	why := err.Error()
	if errors.Is(err, unix.EBUSY) {
		why = "an outer sandbox watches system calls already, and Linux allows only one"
	}
	loadErr := plain.LoadOnThread()
	sendErr := conn.Send(private.Message{Listening: &private.Listening{Error: why}})
	return errors.Join(loadErr, sendErr)
}
