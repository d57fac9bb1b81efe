//go:build !linux

package seccomp

// HasListener is false, since a listener needs Linux.
func HasListener() bool { return false }
