// Package notify serves a seccomp listener (seccomp_unotify(2)): it receives the system calls that
// a filter traps, hands each to the handlers that declared it, and answers the kernel. It runs in
// the supervisor, outside the filter.
//
// A target can rewrite its memory, and swap its descriptors, after a handler has looked at them. So a
// handler may let a call continue only if the kernel would refuse by itself whatever else that call could
// come to mean. Any other call it performs itself, from its one copy of the arguments, or it fails it.
//
// # In a sandbox
//
// Nsinit loads a filter that has a listener, and sends that to the supervisor. One thread there answers its calls,
// which go through a list of handlers. The filter refuses a second listener, which could else let a forbidden call go
// on once the first has closed.
//
// Under --denials it gets two more sets of calls, told apart by number. Those that name a file or an address are only
// looked at, and the filter's own refusals of them stay in the kernel. Those that the filter forbids always fail.
//
// Without that flag, a sandbox that is not plain still traps connect, and the forbidden calls that a flag allows.
// Those are rare, and a program seldom says why one failed.
package notify
