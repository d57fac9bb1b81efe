package codexconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/textfile"
)

// MaxFileSize is the largest config.toml that is read, in bytes.
const MaxFileSize = 4 << 20

const byteOrderMark = "\ufeff"

// Decide chooses the mode, and writes nothing.
func Decide(o Options) (Decision, error) {
	if err := o.complete(); err != nil {
		return Decision{}, err
	}
	_, text, err := read(o.File)
	return o.decide(text, err), nil
}

// Ensure chooses the mode, and puts it in the file, which it creates if need be. The file
// keeps its permissions and any link that leads to it, and a reader never sees half of it.
// If it cannot be read or written, it stays as it was, and the Decision comes with the error.
func Ensure(o Options) (Decision, error) {
	if err := o.complete(); err != nil {
		return Decision{}, err
	}
	stored, text, err := read(o.File)
	d := o.decide(text, err)
	fail := func(err error) (Decision, error) {
		return d, fmt.Errorf("%s is left as it was: %w; the choice is %s", o.File, err, d.Mode)
	}
	if err != nil {
		return fail(err)
	}
	if text, err = Rewrite(text, d.Mode); err != nil {
		return fail(err)
	}
	// A UTF-8 file keeps its byte order mark. UTF-16 becomes UTF-8, since Codex reads nothing else.
	if bytes.HasPrefix(stored, []byte(byteOrderMark)) {
		text = append([]byte(byteOrderMark), text...)
	}
	if bytes.Equal(text, stored) {
		return d, nil
	}
	if err := outfile.Replace(o.File, text); err != nil {
		return fail(err)
	}
	d.Changed = true
	return d, nil
}

// complete checks the options, and fills in the default File.
func (o *Options) complete() error {
	if o.System != "" {
		if err := o.System.UnmarshalText([]byte(o.System)); err != nil {
			return err
		}
	}
	if o.FixedVersion != "" && versionIn(o.FixedVersion) == "" {
		return fmt.Errorf("the fixed version %.80q is none, such as 0.180.0 would be", o.FixedVersion)
	}
	if o.File != "" {
		return nil
	}
	dir := os.Getenv("CODEX_HOME")
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("find Codex's config: %w; set CODEX_HOME, or name the file", err)
		}
		dir = filepath.Join(home, ".codex")
	}
	o.File = filepath.Join(dir, "config.toml")
	return nil
}

// read returns a file's bytes, and its text in UTF-8. A missing file counts as empty.
func read(path string) (stored, text []byte, err error) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("it is not a regular file")
	case info.Size() > MaxFileSize:
		return nil, nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	if stored, err = os.ReadFile(path); err != nil {
		return nil, nil, err
	}
	if text, err = textfile.Decode(stored); err != nil {
		return nil, nil, err
	}
	// Splitting enforces the limits that make the text safe for the TOML decoder.
	_, _, err = split(text)
	return stored, text, err
}
