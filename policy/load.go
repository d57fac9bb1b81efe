package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cordon-sandbox/cordon/internal/textfile"
)

// MaxFileSize is the largest policy file that Load reads, in bytes.
const MaxFileSize = 4 << 20

// FormatVersion is the version of the file format, which a file may state.
const FormatVersion = 1

// document is a policy file.
type document struct {
	Version int `json:"version,omitempty"`
	Policy
}

// Load reads a policy file in JSON. An unknown key is an error.
func Load(path string) (Policy, error) {
	text, err := textfile.Read(path, MaxFileSize)
	if err != nil {
		return Policy{}, err
	}
	var doc document
	if err = textfile.UnmarshalJSON(text, &doc); err == nil {
		strict := json.NewDecoder(bytes.NewReader(textfile.PlainJSON(text)))
		strict.DisallowUnknownFields()
		err = strict.Decode(&document{})
	}
	if err == nil && doc.Version > FormatVersion {
		err = fmt.Errorf("version %d is newer than this cordon, which reads %d", doc.Version, FormatVersion)
	}
	if err != nil {
		return Policy{}, fmt.Errorf("%s: %w", path, err)
	}
	return doc.Policy, nil
}

// A UserFile is the user's own policy file.
type UserFile struct {
	Policy Policy
	// Workspaces holds the sections for single workspaces, by path as written.
	Workspaces map[string]Policy
}

// LoadUser reads the user's own file, which may be missing or empty.
func LoadUser(path string) (UserFile, error) {
	p, err := Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return UserFile{Policy: p}, err
}
