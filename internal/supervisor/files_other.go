//go:build !linux

package supervisor

import (
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

func (*Instance) mediateFiles(seccomp.Traps) ([]notify.Handler, error) { return nil, nil }
