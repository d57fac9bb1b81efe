//go:build !linux && !darwin

package env

// readProcess finds every process closed.
func readProcess(int) (parent int, environ []string) { return 0, nil }
