//go:build !linux

package sandbox

import (
	"errors"

	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/report"
)

var errNeedsLinux = errors.New("named sandboxes need Linux")

type door struct{}

func openDoor(remote.Address) (door, error) { return door{}, errNeedsLinux }

func (door) Request(remote.Message) (*report.Report, error) { return nil, errNeedsLinux }
func (door) Down(remote.Info) (*report.Report, error)       { return nil, errNeedsLinux }
func (door) Close() error                                   { return nil }

func (*Sandbox) launch(*Cmd) (execution, error) { return nil, errNeedsLinux }
