// Package keeper is the keeper process, which the supervisor starts for each sandbox of the container
// backend. It runs outside the sandbox, as root of its own mount namespace and, unless the caller is
// root, of its own user namespace. It needs Linux and cgo, and is empty elsewhere.
//
// A keeper does three things in turn:
//
//  1. It builds the sandbox that a spec describes (start_linux.go). It makes the mounts itself, while
//     libcontainer makes the other namespaces and starts package nsinit as their PID 1. From then on the
//     supervisor asks nsinit for commands directly.
//  2. It keeps the guards in place (guards_linux.go). A guard is a read-only mount on a file that the host
//     would execute, and it is lost when the host replaces that file.
//  3. It cleans up once PID 1 has ended. If the supervisor dies, the keeper kills PID 1 first.
//
// # From spec to sandbox
//
// libcontainer refuses a user namespace that does not map root, yet a command must have its caller's uid. So a spec
// with the root / and a namespace that maps one user to itself is run in these steps:
//
//  1. The keeper starts in a namespace that maps root to the caller. A real root needs only the mount namespace, and
//     keeps the power to make idmapped mounts.
//  2. It mounts a tmpfs for libcontainer's state, and in it a private, read-only clone of the host's root. Nothing
//     touches the disk. It shows libcontainer a read-only cgroup tree, so that no cgroup is made.
//  3. It applies the spec's bind, tmpfs and overlay mounts itself, by descriptor and following no link. libcontainer
//     takes paths by name and through JSON, so a concurrent command could redirect one, and a name that is not UTF-8
//     would be lost. The same code renews a guard later.
//  4. Meanwhile libcontainer makes the other namespaces, and starts its init in the keeper's mount namespace. That
//     waits for step 3, takes a copy of the mounts, adds the kernel's file systems, pivots, and executes cordon
//     again, through a descriptor on a read-only mount.
//  5. Before Go starts, a C constructor enters a nested user namespace that gives the uid back, and drops every
//     capability.
//  6. nsinit applies Landlock to the thread that starts commands, and seccomp to all. It is not dumpable and has no
//     signal handlers that a command could trip, so its other threads are out of reach.
//
// The shape is recognised from the spec's structure and never from an annotation, which pod authors control.
//
// The sandbox's seccomp profile is compiled by package seccomp, so that it exists without libseccomp. Package
// landlock uses go-landlock's system call layer only: the caller picks the ABI and so can report it, whereas the
// library's best-effort mode may enforce nothing and succeed.
package keeper
