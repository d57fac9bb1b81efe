//go:build !linux

package dialect

import "github.com/cordon-sandbox/cordon/report"

// Knows reports false, since both tools that cordon stands in for are Linux's.
func Knows(string) bool { return false }

// Main is never called on this system.
func Main(string, []string) int { return report.StatusSetupFailed }
