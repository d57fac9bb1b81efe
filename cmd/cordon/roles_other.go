//go:build !linux || !cgo

package main

import "syscall"

func playRole() (status int, played bool) { return playPortableRole() }

func ignoredSignals() []syscall.Signal { return nil }

func offerHeadStart() (drop func()) { return func() {} }

func dropHeadStart() {}
