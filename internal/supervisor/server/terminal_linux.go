package server

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/base/terminal"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/ipc/wire"
)

func isTerminal(file *os.File) bool { return terminal.Is(file) }

// restoreTerminal acts on the KindRestoreTerminal, if any, of a client that has gone.
func restoreTerminal(m control.Message) {
	defer wire.CloseAll(m.Files)
	var settings terminal.Settings
	if len(m.Files) == 1 && m.Decode(&settings) == nil {
		terminal.Rescue(m.Files[0], settings.Modes)
	}
}
