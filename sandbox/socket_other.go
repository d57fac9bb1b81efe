//go:build !linux

package sandbox

import "github.com/cordon-sandbox/cordon/internal/ipc/control"

func (s *Sandbox) launch(*Cmd, control.Request) (execution, error) { return nil, control.ErrNeedsLinux }
