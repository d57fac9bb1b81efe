package hostfs

import (
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// StateDir returns the real path of the directory in which cordon keeps what outlasts a run,
// or "" if the caller can use none. The directory may not exist yet.
func (h Host) StateDir() state.Dir {
	for _, path := range h.AllPaths(defaults.StateDir, h.homes()) {
		if loc, err := Locate(path); err == nil && h.canKeepStateIn(loc.Path) {
			return state.Dir(loc.Path)
		}
	}
	return ""
}

// canKeepStateIn reports whether dir is the caller's, or can be made in a directory that is the caller's or
// everyone's. Write access is not enough: under sudo, HOME may be another user's, where root's files would be
// in the way.
func (h Host) canKeepStateIn(dir string) bool {
	existing := dir
	info, err := os.Stat(existing)
	for err != nil && !paths.IsRoot(existing) {
		existing = filepath.Dir(existing)
		info, err = os.Stat(existing)
	}
	if err != nil || !info.IsDir() || !canWrite(existing) {
		return false
	}
	return OwnerOf(info).UID == h.Caller.UID || existing != dir && IsWorldWritable(info)
}
