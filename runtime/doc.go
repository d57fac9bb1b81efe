// Package runtime takes OCI bundles through the OCI lifecycle, on runc's libcontainer. It runs on the
// host, in the process that a user or an engine started. A sandbox's spec is run by package keeper
// instead. Both need Linux and cgo, and are empty elsewhere.
//
// It is the engine of a command-line program. Its calls change the process's working directory, reap
// its children and catch its signals. libcontainer starts the program again, and main must hand those
// roles to package nsinit.
//
// # Landlock in a foreign bundle
//
// A bundle starts at the spec, and runs on libcontainer as it would under runc, with no keeper. libcontainer has no
// hook just before its exec, so where a spec has Landlock rules the container's process is cordon, sealed and reached
// through a descriptor; it applies the rules and executes the real program. That would hide a missing program until
// start, so create adds a hook that looks for it.
//
// # Stored state
//
// A container's folder holds libcontainer's state.json and cordon's cordon.json (format version 1). The latter has
// the spec's path, its Landlock section and its cgroup, and is written before the container has a process.
package runtime
