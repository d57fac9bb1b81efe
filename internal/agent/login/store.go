package login

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// formatVersion is that of a record.
const formatVersion = 1

// A record has the login that all workspaces share, and those that single workspaces have for themselves.
type record struct {
	Version int      `json:"version"`
	Logins  []*login `json:"logins"`
}

type login struct {
	ID string `json:"id"`
	// Folder is the agent's folder in which the login was made.
	Folder   string `json:"folder"`
	IsShared bool   `json:"shared"`
	// Tokens holds the real values, by the name of the field that brought each.
	Tokens map[string]string `json:"tokens"`
	// Client is the OAuth client that the tokens were issued to.
	Client string `json:"client,omitempty"`
	// Members is what the agent wrote to its file after a shared login, with stand-ins.
	Members string `json:"members,omitempty"`
	// Answer is the last refresh's, with stand-ins, and Refreshes counts them.
	Answer    string `json:"answer,omitempty"`
	Refreshes int    `json:"refreshes,omitempty"`
	// IsUsers says that it is a key from the agent's file on the host, and follows that.
	IsUsers bool `json:"users,omitempty"`
	// IsRefused says that the vendor has refused to refresh it, so that the next login takes its place.
	IsRefused bool `json:"refused,omitempty"`
}

// A stand-in holds a mark: markStart, the login's ID, and a few letters that stand for the token's name.
const (
	markStart = "STANDINlogin"
	idLength  = 16
)

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

func (l *login) mark(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s%s%x", markStart, l.ID, sum[:2])
}

func (l *login) standIn(name string) string {
	return credential.MarkedStandIn(l.mark(name), l.Tokens[name])
}

func (l *login) isIn(text string) bool { return strings.Contains(text, markStart+l.ID) }

// find returns the login and the name of the token that text holds a stand-in for, among those that folder may use.
func (r *record) find(text, folder string) (*login, string) {
	for _, l := range r.Logins {
		for name := range l.Tokens {
			if (l.IsShared || l.Folder == folder) && strings.Contains(text, l.mark(name)) {
				return l, name
			}
		}
	}
	return nil, ""
}

func (r *record) first(matches func(*login) bool) *login {
	if i := slices.IndexFunc(r.Logins, matches); i >= 0 {
		return r.Logins[i]
	}
	return nil
}

func (r *record) shared() *login { return r.first(func(l *login) bool { return l.IsShared }) }

// add starts a login, in the place of the folder's own one, and of the shared one if it is to be that.
func (r *record) add(folder string, isShared bool) *login {
	r.Logins = slices.DeleteFunc(r.Logins, func(l *login) bool {
		return l.IsShared && isShared || !l.IsShared && l.Folder == folder
	})
	l := &login{ID: newID(), Folder: folder, IsShared: isShared}
	l.Tokens = map[string]string{}
	r.Logins = append(r.Logins, l)
	return l
}

// A Store is the path of the file that has one kind of an agent's logins.
type Store string

func (s Store) read() (*record, error) {
	r := &record{Version: formatVersion}
	data, err := os.ReadFile(string(s))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r, nil
	case err != nil:
		return nil, err
	case json.Unmarshal(data, r) != nil || slices.Contains(r.Logins, nil):
		return nil, fmt.Errorf("%s is damaged; remove it, and log in again", s)
	case r.Version > formatVersion:
		return nil, fmt.Errorf("a newer cordon wrote %s; upgrade", s)
	default:
		return r, nil
	}
}

// update lets change alter the record, while no other sandbox can.
func (s Store) update(change func(*record) error) error {
	lock, err := state.LockNew(filepath.Dir(string(s)), state.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Close()
	r, err := s.read()
	if err != nil {
		return err
	}
	before, _ := json.Marshal(r) // A record always has a form.
	if err := change(r); err != nil {
		return err
	}
	if after, _ := json.Marshal(r); !slices.Equal(before, after) {
		return outfile.Replace(string(s), after)
	}
	return nil
}

// Forget drops every login, and reports whether there was one.
func (s Store) Forget() (hadOne bool, err error) {
	if _, err := os.Lstat(string(s)); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	lock, err := state.Lock(filepath.Dir(string(s)), state.Exclusive)
	if err != nil {
		return false, err
	}
	defer lock.Close()
	return true, os.Remove(string(s))
}
