//go:build cgo

package runtime

import "github.com/cordon-sandbox/cordon/runtime/keeper"

// Keep has moved to keeper.Main.
func Keep() error { return keeper.Main() }
