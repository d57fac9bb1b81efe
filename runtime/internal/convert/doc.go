// Package convert puts a process's settings in libcontainer's form, for both the OCI lifecycle and the keeper.
package convert
