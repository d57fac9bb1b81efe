//go:build !linux

package apply

import (
	"errors"
	"os"
)

func makePipe(*os.Root, string) error { return errors.ErrUnsupported }

func setLinkTime(*os.Root, string, int64) error { return nil }

func link(string, *os.Root, string) error { return errors.ErrUnsupported }

func flushAll(*os.File) (bool, error) { return false, nil }
