//go:build cgo

package container

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

func (s *sandbox) MarkEndOnDeath(marker *os.File) {
	m := private.Message{MarkEnd: &struct{}{}, Files: []*os.File{marker}}
	_ = s.keeper.conn.Send(m) // If the keeper is gone, so is the sandbox.
}
