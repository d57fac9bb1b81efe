//go:build !linux

package doctor

import (
	"context"
	"runtime"

	"github.com/cordon-sandbox/cordon/internal/backend"
)

func system() string { return runtime.GOOS }

func try(_ context.Context, b backend.Backend) (trial, error) {
	return trial{}, backend.NeedsLinux(b.Name())
}
