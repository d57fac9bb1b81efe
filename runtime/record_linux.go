//go:build cgo

package runtime

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/cgroups"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/specs"
)

const (
	recordName    = "cordon.json"
	recordVersion = 1
)

// A record is what cordon keeps beside libcontainer's state.json. It is written
// first, before the container has a cgroup or a process.
type record struct {
	Version int `json:"version"`
	// Spec is the path of the file that the container was made from.
	Spec string `json:"spec"`
	// Landlock applies to every exec too, even if that file changes.
	Landlock *specs.Landlock `json:"landlock,omitempty"`
	// Cgroup lets Delete find the cgroup of a create that was killed half-way.
	Cgroup *cgroups.Cgroup `json:"cgroup"`
}

func (r Runtime) writeRecord(id string, rec record) error {
	rec.Version = recordVersion
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return outfile.WriteAtomically(filepath.Join(r.stateDir(id), recordName), data, 0o600)
}

func (r Runtime) readRecord(id string) (rec record, err error) {
	path := filepath.Join(r.stateDir(id), recordName)
	data, err := os.ReadFile(path)
	if err != nil {
		return rec, err
	}
	if err := json.Unmarshal(data, &rec); err != nil {
		return rec, fmt.Errorf("%s: %w", path, err)
	}
	if rec.Version != recordVersion {
		return rec, fmt.Errorf(
			"%s has version %d, and this cordon reads %d; use the release that created the container",
			path, rec.Version, recordVersion)
	}
	return rec, nil
}
