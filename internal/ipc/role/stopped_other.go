//go:build !linux

package role

// KeepRunning does nothing, since a sandbox has no process of cordon's here.
func KeepRunning() (stop func()) { return func() {} }
