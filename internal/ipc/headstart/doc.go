// Package headstart starts a sandbox's second process before the Go runtime of the first,
// so that the two start side by side. It goes by a glance at the arguments. A wrong guess
// costs only time: the process does nothing unless it is taken, and asked.
//
// Linking it is what turns it on, so only cordon's main package imports it.
package headstart
