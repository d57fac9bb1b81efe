//go:build !linux

package terminal

import "os"

// Is reports whether file is a terminal, or another device such as the null one.
func Is(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
