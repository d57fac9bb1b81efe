//go:build !linux

package tree

import "os"

func openDeep(string) *os.Root { return nil }
