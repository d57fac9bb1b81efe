//go:build cgo

package nonamespace

import (
	"os"

	"github.com/cordon-sandbox/cordon/internal/ipc/private"
)

func (s *sandbox) MarkEndOnDeath(marker *os.File) {
	// If the reaper is gone, the supervisor is about to end the run.
	_ = s.conn.Send(private.Message{MarkEnd: &struct{}{}, Files: []*os.File{marker}})
}
