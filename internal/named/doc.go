// Package named keeps a sandbox open for many commands, and finds it again by its name.
//
// Serve is the life of such a sandbox's supervisor. Enter, Allow, Down and List are its clients,
// which speak the control protocol. The registry, in cordon's state directory, leads them to it.
package named
