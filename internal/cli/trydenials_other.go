//go:build !linux

package cli

// canTryDenials reports false, since --denials needs Linux.
func canTryDenials(string) bool { return false }
