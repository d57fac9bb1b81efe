// Package notify serves a seccomp listener (seccomp_unotify(2)): it receives the system calls that
// a filter traps, hands each to the handlers that declared it, and answers the kernel. It runs in
// the supervisor, outside the filter.
//
// A target can rewrite its memory, and swap its descriptors, after a handler has looked at them. So a
// handler may let a call continue only if the kernel would refuse by itself whatever else that call could
// come to mean. Any other call it performs itself, from its one copy of the arguments, or it fails it.
package notify
