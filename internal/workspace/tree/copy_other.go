//go:build !linux

package tree

import "os"

func reflink(_, _ *os.File) bool { return false }

func nextData(_ *os.File, offset int64) (next, length int64, err error) { return offset, 0, nil }
