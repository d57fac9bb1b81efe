package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// MaxFileSize is the largest policy file that Load reads, in bytes.
const MaxFileSize = 4 << 20

// FormatVersion is the version of the file format, which a file may state.
const FormatVersion = 1

// Load reads a policy file in TOML or JSON, told apart by content. Whatever it
// cannot make a rule of is an error that gives the file and the line. So is an
// empty file, which is more often a failed download or pipe than a request for the defaults.
func Load(path string) (Policy, error) {
	file, err := load(path, namedFile)
	return file.Policy, err
}

// A UserFile is the user's own policy file.
type UserFile struct {
	Policy Policy
	// Workspaces holds the sections for single workspaces, by path as written.
	Workspaces map[string]Policy
}

// A document is all that a file of any scope may hold.
type document struct {
	UserFile
	program Program
}

// LoadUser reads the user's own file, which may be missing or empty. A symlink
// that leads nowhere is an error, since it stands for rules that were written.
func LoadUser(path string) (UserFile, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return UserFile{}, nil
	}
	file, err := load(path, userFile)
	return file.UserFile, err
}

// A scope is a place that holds a Policy. Each allows slightly different keys.
type scope int

const (
	namedFile scope = iota
	userFile
	workspaceSection
	profileFile
)

func load(path string, in scope) (document, error) {
	text, err := textfile.Read(path, MaxFileSize)
	if err != nil {
		return document{}, err
	}
	file, err := parse(text, in)
	if err != nil {
		return document{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func parse(text []byte, in scope) (document, error) {
	// A lone CR must end a comment, or the rules after it would be lost.
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))

	file, err := parseAndDecode(text, in)
	if f, ok := errors.AsType[*fault](err); ok {
		return document{}, fmt.Errorf("%s: %w", textfile.At(text, f.offset), err)
	}
	return file, err
}

func parseAndDecode(text []byte, in scope) (document, error) {
	plain := textfile.PlainJSON(text)
	var root *node
	var err error
	switch content := bytes.TrimSpace(plain); {
	case len(content) == 0 && in != userFile:
		return document{}, faultAt(0, "the file is empty or holds only comments; "+
			"to ask for the defaults, write version = %d", FormatVersion)
	case len(content) == 0:
		return document{}, nil
	case content[0] == '{': // No TOML file starts like that.
		root, err = parseJSON(plain)
	default:
		root, err = parseTOML(text)
	}
	if err != nil {
		return document{}, err
	}
	return decodeFile(root, in)
}
