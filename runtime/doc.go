// Package runtime takes OCI bundles through the OCI lifecycle, on runc's libcontainer. It runs on the
// host, in the process that a user or an engine started. A sandbox's spec is run by package keeper
// instead. Both need Linux and cgo, and are empty elsewhere.
//
// It is the engine of a command-line program. Its calls change the process's working directory, reap
// its children and catch its signals. libcontainer starts the program again, and main must hand those
// roles to package nsinit.
package runtime
