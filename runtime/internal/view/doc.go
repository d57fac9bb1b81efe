// Package view builds the file tree that a sandbox sees, from the mounts of its
// spec. libcontainer could mount these too, but it takes them by name, through
// JSON. Here each path is opened once and without following links, so that a
// concurrent command cannot redirect a mount, and any bytes may be in a name.
package view
