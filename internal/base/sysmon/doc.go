// Package sysmon has the Go runtime's monitor thread wake less often on Linux. It is enough to import it.
//
// While a process is busy, that thread sleeps for 20 µs at a time. On a virtual machine each such timer is dear, and
// together they take a fifth of the processor time of a sandbox's start. Go has no setting for this, so the thread
// gets a timer slack as it is made. Every other thread, and so every command, keeps the caller's.
package sysmon
