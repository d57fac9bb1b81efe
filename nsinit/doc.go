// Package nsinit holds the code that runs between cordon and a confined program. It needs Linux and cgo,
// and is empty elsewhere. Each exported entry point is the main function of one kind of process.
//
// In a sandbox of the container backend, one process goes through three stages:
//
//  1. [Reexec] is libcontainer's init, started by the keeper in the new namespaces. It waits for the
//     keeper's mounts, enters them, and executes cordon again.
//  2. A C constructor (early_linux.c) enters a nested user namespace, in which the process has the
//     caller's ids again, and drops every capability.
//  3. [Serve] is then PID 1. It applies Landlock and seccomp, starts the commands that the supervisor
//     asks for, passes on signals, and reports how each command ended.
//
// The landlock backend has no namespaces. There [ReaperMain] does the third stage's work, on the host.
//
// In an OCI container, Reexec is the only stage, unless the spec has Landlock rules. Then [Confine]
// applies them before it executes the container's program, and [Lookup] checks at create that this can work.
package nsinit
