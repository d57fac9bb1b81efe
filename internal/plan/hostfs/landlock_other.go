//go:build !linux

package hostfs

import "github.com/cordon-sandbox/cordon/landlock"

// LandlockABI is zero, since only Linux has Landlock.
func LandlockABI() landlock.ABI { return 0 }
