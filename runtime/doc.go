// Package runtime runs OCI specs on runc's libcontainer: a bundle through the
// OCI lifecycle, and a sandbox's spec under a keeper. It needs Linux and cgo, and
// is empty elsewhere.
//
// It is the engine of a command-line program. Its calls change the process's
// working directory, reap its children and catch its signals, and libcontainer
// starts the program again: main must hand those roles to package nsinit.
package runtime
