//go:build !linux

package landlock

// KernelABI returns zero: only Linux has Landlock.
func KernelABI() ABI { return 0 }
