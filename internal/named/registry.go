package named

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/notice"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/report"
)

// recordVersion is the version of a record's format.
const recordVersion = 1

const maxName = 64

// singlePrefix starts the name that a single run is given. A digit follows, so that it is no word of the user's.
const singlePrefix = "run-"

func isSingleName(name string) bool {
	rest, found := strings.CutPrefix(name, singlePrefix)
	return found && len(rest) == 5 && rest[0] >= '0' && rest[0] <= '9'
}

// A record is the content of a sandbox's sandbox.json.
type record struct {
	Version int                 `json:"version"`
	Sandbox control.SandboxInfo `json:"sandbox"`
	// ExitReason is left by a supervisor that had no client to tell.
	ExitReason string `json:"ended,omitempty"`
}

// A registry lists the named sandboxes of one state directory. Each has a directory there, which
// its supervisor keeps locked, so one that is not locked has ended. The zero value holds none.
type registry struct{ state state.Dir }

func userRegistry() registry { return registry{state: hostfs.Current("").StateDir()} }

// checkName refuses what is not a plain file name on every system.
func checkName(name string) error {
	const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name != "" && len(name) <= maxName && strings.Contains(alphanumerics, name[:1]) &&
		strings.Trim(name, alphanumerics+"_.-") == "" {
		return nil
	}
	return control.BadRequest(
		"%.80q is no name for a sandbox: it takes up to %d of a-z, A-Z, 0-9 and _.- "+
			"and starts with a letter or a digit", name, maxName)
}

func (r registry) dir(name string) string  { return filepath.Join(r.state.Sandboxes(), name) }
func (r registry) file(name string) string { return filepath.Join(r.dir(name), "sandbox.json") }

// read returns what is known of a sandbox, which may have ended. Of a record that is damaged,
// or of a later format, it returns as much as can be read, so that the sandbox can still be ended.
func (r registry) read(name string) (record, error) {
	var found record
	err := fs.ErrNotExist
	if r.state != "" {
		var data []byte
		data, err = os.ReadFile(r.file(name))
		_ = json.Unmarshal(data, &found)
	}
	found.Sandbox.Name = name
	return found, err
}

// lock must be held while trying a sandbox's own lock, since two who tried at once would take it for a supervisor's.
func (r registry) lock() (*os.File, error) {
	return state.LockNew(r.state.Sandboxes(), state.Exclusive)
}

// exitNotice says what became of a sandbox whose directory is not locked.
func (r registry) exitNotice(name string) report.Notice {
	found, _ := r.read(name)
	return notice.EarlierSandboxEnded(name, found.ExitReason)
}

// list returns the sandboxes that are up, sorted by name. It removes what is left of those that
// have ended, and says what became of each. If only is set, it removes no other than that one.
func (r registry) list(only string) (up []control.SandboxInfo, ended []report.Notice, err error) {
	if _, err := os.Stat(r.state.Sandboxes()); r.state == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	lock, err := r.lock()
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	r.sweepSingles()
	entries, err := os.ReadDir(r.state.Sandboxes())
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() || checkName(name) != nil || r.isUnrecordedSingle(name) {
			continue
		}
		switch own, lockErr := state.Lock(r.dir(name), state.IfFree); {
		case errors.Is(lockErr, state.ErrBusy):
			found, readErr := r.read(name)
			if errors.Is(readErr, fs.ErrPermission) {
				return nil, nil, readErr
			}
			up = append(up, found.Sandbox)
		case errors.Is(lockErr, fs.ErrNotExist):
			// A single run has just ended.
		case lockErr != nil:
			err = errors.Join(err, lockErr)
		case only == "" || only == name:
			ended = append(ended, r.exitNotice(name))
			err = errors.Join(err, os.RemoveAll(r.dir(name)))
			own.Close()
		default:
			own.Close()
		}
	}
	return up, ended, err
}

// isUnrecordedSingle reports whether a name is that of a single run which is just starting or ending.
func (r registry) isUnrecordedSingle(name string) bool {
	if !isSingleName(name) {
		return false
	}
	_, err := r.read(name)
	return errors.Is(err, fs.ErrNotExist)
}

// sweepSingles removes what killed single runs have left. Whoever started those knows of their end.
func (r registry) sweepSingles() {
	entries, _ := os.ReadDir(r.state.Sandboxes()) // What is missed now, a later call finds.
	for _, entry := range entries {
		if !isSingleName(entry.Name()) {
			continue
		}
		if found, err := r.read(entry.Name()); err == nil && !found.Sandbox.Single {
			continue
		}
		if own, err := state.Lock(r.dir(entry.Name()), state.IfFree); err == nil {
			os.RemoveAll(own.Name())
			own.Close()
		}
	}
}

// A claim is a supervisor's hold on its name.
type claim struct {
	registry registry
	// dir is the sandbox's directory, and holds the lock.
	dir *os.File
	// info is what save records.
	info control.SandboxInfo
	// earlier says what became of the last sandbox with this name, if that left anything.
	earlier *report.Notice
}

// claim takes info's name, and writes the first record. listen is given the sandbox's directory.
func (r registry) claim(info control.SandboxInfo, listen func(*os.File) (control.Address, error)) (*claim, error) {
	if r.state == "" {
		return nil, errors.New(
			"a named sandbox needs cordon's state folder; point XDG_STATE_HOME at a folder that you can write")
	}
	lock, err := r.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	c := &claim{registry: r, info: info}
	if _, err := os.Stat(r.dir(info.Name)); err == nil {
		c.earlier = new(r.exitNotice(info.Name))
	}
	c.dir, err = state.LockNew(r.dir(info.Name), state.IfFree)
	if errors.Is(err, state.ErrBusy) {
		other, _ := r.read(info.Name)
		return nil, report.WithCode(report.CodeNameTaken, fmt.Errorf(
			"the name %s is taken by a sandbox that is up, for %s; pick another, or end it with `cordon down %[1]s`",
			info.Name, cmp.Or(other.Sandbox.Workspace, "some workspace")))
	}
	if err != nil {
		return nil, err
	}
	if err := c.publish(listen); err != nil {
		return nil, errors.Join(err, os.RemoveAll(r.dir(info.Name)), c.dir.Close())
	}
	return c, nil
}

func (c *claim) publish(listen func(*os.File) (control.Address, error)) (err error) {
	if c.info.Address, err = listen(c.dir); err != nil {
		return err
	}
	return c.save()
}

// isLost reports whether the record has been removed, so that nobody could find the sandbox.
func (c *claim) isLost() bool {
	_, err := os.Lstat(c.registry.file(c.info.Name))
	return errors.Is(err, fs.ErrNotExist) || !c.ownsName()
}

func (c *claim) ownsName() bool {
	own, ownErr := c.dir.Stat()
	current, err := os.Stat(c.dir.Name())
	return ownErr == nil && err == nil && os.SameFile(own, current)
}

func (c *claim) save() error { return c.write("") }

func (c *claim) write(exitReason string) error {
	data, err := json.Marshal(record{Version: recordVersion, Sandbox: c.info, ExitReason: exitReason})
	if err != nil {
		return err
	}
	return outfile.WriteAtomically(c.registry.file(c.info.Name), data, 0o600)
}

// release frees the name. An exitReason that is not empty is kept for whoever asks for the name next.
func (c *claim) release(exitReason string) {
	if lock, err := c.registry.lock(); err == nil {
		defer lock.Close()
	}
	defer c.dir.Close()
	if !c.ownsName() {
		return
	}
	if exitReason != "" {
		if err := c.write(exitReason); err == nil {
			return
		}
	}
	os.RemoveAll(c.dir.Name())
}
