// Package nsinit is what runs inside: libcontainer's re-exec, and then cordon's
// own last stage, which applies Landlock and seccomp and is a sandbox's PID 1,
// or its subreaper where there are no namespaces.
// It needs Linux and cgo, and is empty elsewhere.
package nsinit
