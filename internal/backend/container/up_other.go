//go:build !linux || !cgo

package container

import (
	"context"
	"errors"
	"runtime"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/specs"
)

// UpSpec fails: this build has no libcontainer.
func UpSpec(context.Context, func() (*specs.Spec, error)) (backend.Sandbox, error) {
	if runtime.GOOS == "linux" {
		return nil, errors.New("this cordon was built without cgo, which the container backend needs; install gcc and run `make build`")
	}
	return nil, errors.New("the container backend needs Linux")
}
