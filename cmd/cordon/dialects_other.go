//go:build !linux

package main

// playDialect has none: both tools that cordon stands in for are Linux's.
func playDialect() (status int, played bool) { return 0, false }
