// Package keeper is the keeper process, which the supervisor starts for each sandbox of the container
// backend. It runs outside the sandbox, as root of its own mount namespace and, unless the caller is
// root, of its own user namespace. It needs Linux and cgo, and is empty elsewhere.
//
// A keeper does three things in turn:
//
//  1. It builds the sandbox that a spec describes (sandbox_linux.go). It makes the mounts itself, while
//     libcontainer makes the other namespaces and starts package nsinit as their PID 1. From then on the
//     supervisor asks nsinit for commands directly.
//  2. It keeps the guards in place (guards_linux.go). A guard is a read-only mount on a file that the host
//     would execute, and it is lost when the host replaces that file.
//  3. It cleans up once PID 1 has ended. If the supervisor dies, the keeper kills PID 1 first.
package keeper
