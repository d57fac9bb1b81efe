package ask

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
)

const (
	// PollInterval is how often each side looks at a Board.
	PollInterval = 100 * time.Millisecond
	// abandoned is the age of a file at which its sandbox counts as gone. A live one renews the time as it looks.
	abandoned = 10 * time.Second

	formatVersion = 1
	// A question's file is renamed from one of these endings to the next, and at last to its Answer.
	stateOpen, stateSeen = "open", "seen"
)

// A Board is a directory with a file for each open question.
type Board string

// A Posting is a question on a Board.
type Posting struct {
	Version   int            `json:"version"`
	Target    string         `json:"target"`
	Workspace rawtext.String `json:"workspace"`
	// stem is the file's path without its ending, or "" if there is no file.
	stem string
}

func (p Posting) path(state string) string { return p.stem + "." + state }

// post puts a question up. If it cannot, only the terminal can answer.
func (b Board) post(q *Question) Posting {
	if b == "" {
		return Posting{}
	}
	p := Posting{Version: formatVersion, Target: q.Target, Workspace: rawtext.String(q.Workspace)}
	p.stem = filepath.Join(string(b), fmt.Sprintf("%020d-%s", time.Now().UnixNano(), rand.Text()))
	b.Open() // This clears away what killed sandboxes left.
	data, err := json.Marshal(p)
	err = errors.Join(err, os.MkdirAll(string(b), 0o700), outfile.WriteAtomically(p.path(stateOpen), data, 0o600))
	if err != nil {
		logrus.WithError(err).Debug("posting a question")
	}
	return p
}

// check passes on to q what has become of its file.
func (p Posting) check(q *Question) {
	isIn := func(state string) bool {
		return p.stem != "" && os.Chtimes(p.path(state), time.Time{}, time.Now()) == nil
	}
	if isIn(stateOpen) {
		return
	}
	if isIn(stateSeen) {
		q.MarkSeen()
	}
	for _, answer := range []Answer{No, Yes, Always} {
		if isIn(string(answer)) {
			q.Reply(answer)
		}
	}
}

// remove goes through the states in their order, so that it also finds a file that is being renamed.
func (p Posting) remove() {
	for _, state := range []string{stateOpen, stateSeen, string(No), string(Yes), string(Always)} {
		if p.stem != "" {
			os.RemoveAll(p.path(state))
		}
	}
}

// Open lists the questions that wait for an answer, oldest first. It removes those whose sandbox is gone.
func (b Board) Open() (open []Posting) {
	entries, _ := os.ReadDir(string(b)) // There may be none.
	for _, entry := range entries {
		path := filepath.Join(string(b), entry.Name())
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandoned {
			os.RemoveAll(path)
			continue
		}
		name, state, _ := strings.Cut(entry.Name(), ".")
		data, err := os.ReadFile(path)
		p := Posting{stem: filepath.Join(string(b), name)}
		isWaiting := state == stateOpen || state == stateSeen
		if isWaiting && err == nil && json.Unmarshal(data, &p) == nil && p.Version == formatVersion {
			open = append(open, p)
		}
	}
	return open
}

// MarkSeen gives the person time to answer.
func (p Posting) MarkSeen() { _ = os.Rename(p.path(stateOpen), p.path(stateSeen)) } // It may be seen already.

// Waits reports whether a question that is marked as seen can still be answered.
func (p Posting) Waits() bool {
	info, err := os.Stat(p.path(stateSeen))
	return err == nil && time.Since(info.ModTime()) <= abandoned
}

// Reply answers a question that is marked as seen, and reports whether it was still open.
func (p Posting) Reply(answer Answer) bool {
	return os.Rename(p.path(stateSeen), p.path(string(answer))) == nil
}
