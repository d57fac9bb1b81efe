// Package filewatch notices changes to files on Linux, in two ways. A [Watcher] tells, in one system call,
// whether any of many files may have changed. [SignalOn] has a signal sent when a directory changes.
package filewatch
