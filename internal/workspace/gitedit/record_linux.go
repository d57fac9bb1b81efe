package gitedit

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// formatVersion is the version of a record.
const formatVersion = 1

// A record lists changes to one git directory, which one run needs.
type record struct {
	Version int            `json:"version"`
	GitDir  rawtext.String `json:"git_dir"`
	SHA256  bool           `json:"sha256,omitempty"`
	// Skipped names the entries whose flag is cordon's.
	Skipped []rawtext.String `json:"skipped,omitempty"`
	// Made names the empty files and directories that are cordon's.
	Made []rawtext.String `json:"made,omitempty"`
	// InChangeSet says that GitDir lies in the upper layer of a run under review.
	InChangeSet bool `json:"in_change_set,omitempty"`
	// Original is the digest of the index without cordon's flags, if it came into the change set only for them.
	Original string `json:"original,omitempty"`

	path string
	// inUse says that a run has locked the record.
	inUse bool
}

// write adds the record to a registry that the caller has locked, and returns the lock on the record.
func (r record) write(registry string) (*os.File, error) {
	r.Version = formatVersion
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(registry, rand.Text()[:12]+".json")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return nil, err
	}
	return state.Lock(path, state.Shared)
}

// readRecords lists a registry that the caller has locked, but for the records of a newer cordon. A record
// that a crash cut short comes back empty, which is right: its changes were not made.
func readRecords(registry string) (records []record) {
	entries, _ := os.ReadDir(registry) // What was read before an error still counts.
	for _, entry := range entries {
		r := record{path: filepath.Join(registry, entry.Name())}
		data, err := os.ReadFile(r.path)
		_ = json.Unmarshal(data, &r)
		if err != nil || r.Version > formatVersion {
			continue
		}
		lock, err := state.Lock(r.path, state.IfFree)
		if err == nil {
			lock.Close()
		}
		r.inUse = err != nil
		records = append(records, r)
	}
	return records
}

// listed returns the names that the chosen records have as Skipped, and as Made.
func listed(records []record, chosen func(record) bool) (skipped, made map[string]bool) {
	skipped, made = map[string]bool{}, map[string]bool{}
	for _, r := range records {
		if !chosen(r) {
			continue
		}
		for _, name := range r.Skipped {
			skipped[string(name)] = true
		}
		for _, name := range r.Made {
			made[string(name)] = true
		}
	}
	return skipped, made
}
