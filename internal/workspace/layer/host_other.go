//go:build !linux

package layer

// hasWriter is never asked, since only Linux has a listener that writes to a Layer.
func hasWriter(string) bool { return false }
