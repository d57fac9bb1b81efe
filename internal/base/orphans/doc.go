// Package orphans finds, signals and ends the calling process's descendants, by reading /proc. It serves
// where no PID namespace holds just the processes in question. It needs Linux.
package orphans
