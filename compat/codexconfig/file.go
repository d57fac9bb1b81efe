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

// Ensure chooses the mode, and puts it in the file, which it creates if need be. The
// file keeps its permissions and any link that leads to it, and a reader never sees half
// of it. If it cannot be read or written, it stays as it was, and the Decision comes with the error.
func Ensure(o Options) (Decision, error) {
	if err := o.complete(); err != nil {
		return Decision{}, err
	}
	stored, text, err := read(o.File)
	d := o.decide(text, err)
	if err == nil {
		text, err = Rewrite(text, d.Mode)
	}
	// UTF-16 becomes UTF-8, since Codex reads no other.
	if bytes.HasPrefix(stored, []byte(byteOrderMark)) {
		text = append([]byte(byteOrderMark), text...)
	}
	if err == nil && !bytes.Equal(text, stored) {
		err = outfile.Replace(o.File, text)
		d.Changed = err == nil
	}
	if err != nil {
		return d, fmt.Errorf("%s is left as it was: %w; the choice is %s", o.File, err, d.Mode)
	}
	return d, nil
}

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

// read takes a missing file for an empty one.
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
	if stored, err = os.ReadFile(path); err == nil {
		text, err = textfile.Decode(stored)
	}
	if err == nil {
		_, _, err = split(text) // it bounds the nesting
	}
	return stored, text, err
}
