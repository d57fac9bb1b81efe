// Package orphans finds and ends a process's descendants where no PID namespace
// holds them. It needs Linux.
package orphans
