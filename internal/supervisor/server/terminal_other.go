//go:build !linux

package server

import (
	"errors"
	"io"
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
)

// No connection carries files on this system, so no terminal can come with a message.

func isTerminal(*os.File) bool        { return false }
func restoreTerminal(control.Message) {}

// A relayedTerminal is never made on this system, where no backend gives a command a terminal of its own.
type relayedTerminal struct{ io.WriteCloser }

func newRelayedTerminal(_, _ *os.File) (*relayedTerminal, error) {
	return nil, errors.New("a terminal on stdio needs Linux")
}

func (*relayedTerminal) resize(control.Size) {}
func (*relayedTerminal) finish()             {}
