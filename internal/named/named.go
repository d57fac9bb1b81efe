// Package named is the register of the sandboxes that stay up. Each has a directory in
// the state directory, which its supervisor keeps locked: one that is not has ended.
package named

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/remote"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// formatVersion is that of a record.
const formatVersion = 1

const maxName = 64

type record struct {
	Version int         `json:"version"`
	Sandbox remote.Info `json:"sandbox"`
	// Ended is the last word of a supervisor that had nobody to tell.
	Ended string `json:"ended,omitempty"`
}

// A Register is that of one state directory. The zero value holds none, and takes none.
type Register struct{ Folder state.Dir }

// CheckName refuses what is no plain file name on every system.
func CheckName(name string) error {
	const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > maxName || strings.Trim(name[:1], alphanumerics) != "" || strings.Trim(name, alphanumerics+"_.-") != "" {
		return fmt.Errorf("%.80q is no name for a sandbox: it takes up to %d of a-z, A-Z, 0-9 and _.- and starts with a letter or a digit", name, maxName)
	}
	return nil
}

func (r Register) dir(name string) string  { return filepath.Join(r.Folder.Sandboxes(), name) }
func (r Register) file(name string) string { return filepath.Join(r.dir(name), "sandbox.json") }

// Read returns what is known of a sandbox, which may have ended. Of a record that
// is damaged, or of a later format, that is as much as can be read.
func (r Register) Read(name string) (remote.Info, error) {
	found, err := r.read(name)
	return found.Sandbox, err
}

func (r Register) read(name string) (found record, err error) {
	data, err := []byte(nil), fs.ErrNotExist
	if r.Folder != "" {
		data, err = os.ReadFile(r.file(name))
	}
	_ = json.Unmarshal(data, &found)
	found.Sandbox.Name = name
	return found, err
}

// lock comes before any try at a sandbox's own lock, which would else look taken.
func (r Register) lock() (*os.File, error) {
	return state.LockNew(r.Folder.Sandboxes(), state.Exclusive)
}

// obituary says what became of a sandbox whose directory is not locked.
func (r Register) obituary(name string) string {
	found, _ := r.read(name)
	if found.Ended != "" {
		return fmt.Sprintf("the sandbox %s has ended: %s", name, found.Ended)
	}
	return fmt.Sprintf("the sandbox %s crashed or was killed", name)
}

// List returns the sandboxes that are up, by name. It removes what is left of the
// others, or with only of that one, and says what became of them.
func (r Register) List(only string) (up []remote.Info, obituaries []string, err error) {
	if _, err := os.Stat(r.Folder.Sandboxes()); r.Folder == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	lock, err := r.lock()
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	entries, err := lock.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() || CheckName(name) != nil {
			continue
		}
		switch own, lockErr := state.Lock(r.dir(name), state.IfFree); {
		case errors.Is(lockErr, state.ErrBusy):
			info, readErr := r.Read(name)
			if up = append(up, info); errors.Is(readErr, fs.ErrPermission) {
				return nil, nil, readErr
			}
		case lockErr != nil:
			err = errors.Join(err, lockErr)
		case only == "" || only == name:
			obituaries = append(obituaries, r.obituary(name))
			err = errors.Join(err, os.RemoveAll(r.dir(name)), own.Close())
		default:
			own.Close()
		}
	}
	return up, obituaries, err
}

// A Claim is a supervisor's hold on its name.
type Claim struct {
	// Info is what Save records.
	Info remote.Info
	// Obituary tells of an earlier sandbox of that name, if it left something.
	Obituary string

	register Register
	folder   *os.File
}

// Claim takes info's name. It calls listen with the sandbox's directory.
func (r Register) Claim(info remote.Info, listen func(*os.File) (remote.Address, error)) (*Claim, error) {
	if r.Folder == "" {
		return nil, errors.New("a named sandbox needs cordon's state folder; point XDG_STATE_HOME at a folder that you can write")
	}
	lock, err := r.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	c := &Claim{Info: info, register: r}
	if _, err := os.Stat(r.dir(info.Name)); err == nil {
		c.Obituary = r.obituary(info.Name)
	}
	if c.folder, err = state.LockNew(r.dir(info.Name), state.IfFree); errors.Is(err, state.ErrBusy) {
		other, _ := r.Read(info.Name)
		return nil, fmt.Errorf("the name %s is taken by a sandbox that is up, for %s; pick another, or end it with `cordon down %[1]s`",
			info.Name, cmp.Or(other.Workspace, "some workspace"))
	} else if err != nil {
		return nil, err
	}
	if c.Info.Address, err = listen(c.folder); err == nil {
		err = c.Save()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir(info.Name)), c.folder.Close())
	}
	return c, nil
}

// Folder is the sandbox's own, to be watched.
func (c *Claim) Folder() *os.File { return c.folder }

// IsLost reports whether the record was removed, so that nobody could find the sandbox.
func (c *Claim) IsLost() bool {
	_, err := os.Lstat(c.register.file(c.Info.Name))
	return errors.Is(err, fs.ErrNotExist) || !c.ownsName()
}

func (c *Claim) ownsName() bool {
	own, ownErr := c.folder.Stat()
	current, err := os.Stat(c.folder.Name())
	return ownErr == nil && err == nil && os.SameFile(own, current)
}

// Save records Info.
func (c *Claim) Save() error { return c.write("") }

func (c *Claim) write(ended string) error {
	data, err := json.Marshal(record{Version: formatVersion, Sandbox: c.Info, Ended: ended})
	if err != nil {
		return err
	}
	return outfile.WriteAtomically(c.register.file(c.Info.Name), data, 0o600)
}

// Release frees the name. A last word is kept for whoever asks next.
func (c *Claim) Release(lastWord string) {
	if lock, err := c.register.lock(); err == nil {
		defer lock.Close()
	}
	defer c.folder.Close()
	if c.ownsName() && (lastWord == "" || c.write(lastWord) != nil) {
		os.RemoveAll(c.folder.Name())
	}
}
