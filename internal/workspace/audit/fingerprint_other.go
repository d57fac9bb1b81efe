//go:build !linux

package audit

import (
	"io/fs"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

func fingerprint(info fs.FileInfo) string { return state.Stamp(info) }
