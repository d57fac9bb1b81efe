// Package runtime runs OCI specs on runc's libcontainer. It needs Linux and
// cgo, and is empty elsewhere.
package runtime
