//go:build !linux

package aftermath

import (
	"io/fs"

	"github.com/cordon-sandbox/cordon/internal/state"
)

func fingerprint(info fs.FileInfo) string { return state.Stamp(info) }
