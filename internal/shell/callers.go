package shell

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/outfile"
	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// moveVersion is the version of a move's format.
const moveVersion = 1

// A move says that the scripts which a caller starts in From run in To.
type move struct {
	Version int            `json:"version"`
	From    rawtext.String `json:"from"`
	To      rawtext.String `json:"to"`
}

// A caller is the file that holds the move of this process's parent. It outlasts the sandbox, since
// a script that was meant for another folder may do harm.
type caller string

func parentIn(dir state.Dir) caller {
	return caller(filepath.Join(dir.Shells(), processName(strconv.Itoa(os.Getppid()))))
}

// processName returns "PID-START", which no later process with that pid has.
func processName(pid string) string {
	const startField = 19                            // Fields count from the one after the name.
	stat, _ := os.ReadFile("/proc/" + pid + "/stat") // One that has ended, or is hidden, has no start.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startField {
		return pid
	}
	return pid + "-" + fields[startField]
}

// dirFor returns where a script runs that is started in from.
func (c caller) dirFor(from string) string {
	var m move
	data, err := os.ReadFile(string(c))
	if err != nil || json.Unmarshal(data, &m) != nil || m.Version != moveVersion || string(m.From) != from {
		return from
	}
	return string(m.To)
}

// remember also removes the files of callers that have ended.
func (c caller) remember(from, to string) error {
	dir := filepath.Dir(string(c))
	entries, _ := os.ReadDir(dir) // It may not exist yet.
	for _, entry := range entries {
		pid, _, _ := strings.Cut(entry.Name(), "-")
		if _, err := strconv.Atoi(pid); err == nil && processName(pid) != entry.Name() {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
	if from == to {
		if err := os.Remove(string(c)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.Marshal(move{Version: moveVersion, From: rawtext.String(from), To: rawtext.String(to)})
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	return outfile.WriteAtomically(string(c), data, 0o600)
}
