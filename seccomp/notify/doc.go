// Package notify serves a seccomp listener (seccomp_unotify(2)): it receives the system calls that
// a filter traps, hands each to the handler that declared it, and answers the kernel. It runs in
// the supervisor, outside the filter.
//
// A target can rewrite its memory after a handler has read it, so a call must never be allowed to
// continue because of what was read. The two kinds of handler keep to that by their types. An
// Observer reads memory, and has no say in the outcome. A Decider gives the call's result, and has
// no way to let it continue.
package notify
