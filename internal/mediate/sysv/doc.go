// Package sysv gives a sandbox that has no IPC namespace System V objects of its own: shared memory, semaphores and
// message queues. The supervisor makes each one under no key, and keeps the sandbox's keys itself. Every other call
// names an object in a register, which no thread can change, so it may continue if that object is the sandbox's.
package sysv
