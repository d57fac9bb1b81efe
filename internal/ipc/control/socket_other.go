//go:build !linux

package control

import (
	"os"
)

func openSocket(Address) (*os.File, error) { return nil, ErrNeedsLinux }
func connect(*os.File) (*Conn, error)      { return nil, ErrNeedsLinux }
func resume(*os.Process) error             { return ErrNeedsLinux }
