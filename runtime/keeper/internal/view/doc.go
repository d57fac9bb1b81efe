// Package view builds the file tree that a sandbox sees, from the mounts of its spec. It runs in the keeper.
//
// libcontainer could make these mounts too, but it takes their paths by name and through JSON. Here each
// path is opened once and without following links, so that a concurrent command cannot redirect a mount,
// and a name may hold any bytes. Mount options are still parsed by libcontainer, so that they mean
// the same in a sandbox's spec as in any other.
//
// A View is built in the keeper's mount namespace. The sandbox then takes a copy of those mounts, and
// after Follow the View changes that copy.
package view
