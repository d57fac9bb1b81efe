package layer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/gitconfig"
	"github.com/cordon-sandbox/cordon/internal/workspace/tree"
)

// MaxConfigSize bounds a git config that a command writes.
const MaxConfigSize = 4 << 20

// ReadText returns the text of a config, or fails with EFBIG.
func ReadText(file io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(file, MaxConfigSize+1))
	if len(data) > MaxConfigSize {
		return "", unix.EFBIG
	}
	return string(data), err
}

// readConfig takes a missing file for an empty one.
func readConfig(path string) (string, error) {
	file, err := tree.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	return ReadText(file)
}

// EditConfig takes the edits that turned shown into written, for the git config at path. The inert ones go to the
// host's file, and the others to a draft. The caller holds git's lock.
func (l *Layer) EditConfig(path, shown, written string, repository gitconfig.Repository, created Creation) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	current, wanted, err := l.config(path)
	if err != nil {
		return err
	}
	inert, withheld, err := gitconfig.Screen(current, shown, written, repository)
	if err != nil {
		return unix.EINVAL
	}
	if len(withheld) > 0 || l.entries[path] != nil {
		if wanted, err = gitconfig.Merge(wanted, shown, written); err != nil {
			return unix.EINVAL
		}
		if err := l.keepConfig(path, inert, wanted); err != nil {
			return err
		}
	}
	l.written[path] = true
	host, err := openHost(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, created.Mode)
	if err == nil {
		_ = host.Chown(created.UID, created.GID) // Only root gives a file away, and it can.
	} else if host, err = openHost(path, unix.O_WRONLY|unix.O_NONBLOCK, 0); err != nil {
		return err
	}
	return errors.Join(overwrite(host, len(current), inert), host.Close())
}

// overwrite replaces a file's text in place, since a new file would lose the mounts that guard it in every
// sandbox. Blank lines fill what the text lacks, so that the file is a whole config after each step.
func overwrite(file *os.File, oldSize int, text string) error {
	if _, err := file.WriteAt([]byte(strings.Repeat("\n", max(len(text)-oldSize, 0))), int64(oldSize)); err != nil {
		return err // The disk is full, and the old text is whole.
	}
	if _, err := file.WriteAt([]byte(text+strings.Repeat("\n", max(oldSize-len(text), 0))), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}

// Config returns the host's config at path, and that with the edits that are withheld from it.
func (l *Layer) Config(path string) (current, wanted string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.config(path)
}

func (l *Layer) config(path string) (current, wanted string, err error) {
	if current, err = readConfig(path); err != nil || l.entries[path] == nil {
		return current, current, err
	}
	before, beforeErr := readConfig(l.file(path, beforeSuffix))
	draft, draftErr := readConfig(l.file(path, draftSuffix))
	wanted, err = gitconfig.Merge(current, before, draft)
	return current, wanted, errors.Join(beforeErr, draftErr, err)
}

func (l *Layer) keepConfig(path, inert, wanted string) error {
	if err := l.prepare(); err != nil {
		return err
	}
	l.forget(path)
	inertSettings, _ := gitconfig.Parse(inert) // Package gitconfig has made both texts.
	if wantedSettings, _ := gitconfig.Parse(wanted); slices.Equal(inertSettings, wantedSettings) {
		return nil // The command has taken back what was withheld.
	}
	host, err := describe(path)
	if err != nil {
		return err
	}
	if host == nil {
		host = &tree.Node{Type: tree.File, Mode: 0o644}
	}
	return errors.Join(
		os.WriteFile(l.file(path, beforeSuffix), []byte(inert), 0o600),
		os.WriteFile(l.file(path, draftSuffix), []byte(wanted), tree.FileMode(host.Mode)|0o600),
		l.save(&entry{Path: rawtext.String(path), Place: inConfig, Before: host}))
}

// WriteView saves the text that the command is to see for the config at path, and returns its file.
// That file stays the same one, so that a mount of it shows each new text.
func (l *Layer) WriteView(path, text string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.prepare(); err != nil {
		return "", err
	}
	view, err := os.OpenFile(l.file(path, viewSuffix), os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return "", err
	}
	defer view.Close()
	info, err := view.Stat()
	if err != nil {
		return "", err
	}
	return view.Name(), overwrite(view, int(info.Size()), text)
}
