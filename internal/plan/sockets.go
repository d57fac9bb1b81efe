package plan

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/cordon-sandbox/cordon/landlock"
)

// closeHostSockets denies each socket that exists now, where Landlock cannot
// close them all. A read-only mount does not stop connect(2).
func (r *resolver) closeHostSockets() error {
	if r.host.LandlockABI >= landlock.ABIUnixPaths {
		return nil
	}
	bound, err := r.host.Sockets()
	if err != nil {
		return fmt.Errorf("list the host's sockets, in order to close them: %w", err)
	}
	for _, path := range withRenamed(bound) {
		loc, err := locateExisting(path)
		if err != nil || loc.info.Mode()&fs.ModeSocket == 0 || r.rules.at(loc.path).Access.hides() || r.rules[loc.path].Socket || checkGrantable(loc.path) != nil {
			continue
		}
		rule := loc.rule(Deny, Default, "a socket of the host")
		rule.Fleeting, rule.HostSocket = true, true
		r.rules[loc.path] = rule // even --write does not open a socket
	}
	return nil
}

// withRenamed adds the sockets beside each name that is gone. ssh, for one, binds
// under a temporary name and then links the socket into place.
func withRenamed(bound []string) []string {
	searched := map[string]bool{}
	for _, path := range bound {
		dir := filepath.Dir(path)
		if _, err := os.Lstat(path); err == nil || searched[dir] {
			continue
		}
		searched[dir] = true
		entries, _ := os.ReadDir(dir) // what cannot be listed here cannot be found inside
		for _, entry := range entries {
			if entry.Type() == fs.ModeSocket {
				bound = append(bound, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return bound
}

func boundSockets() ([]string, error) {
	if runtime.GOOS != "linux" {
		return nil, nil
	}
	table, err := os.ReadFile("/proc/self/net/unix")
	return parseSocketTable(string(table)), err
}

// parseSocketTable returns the absolute paths in /proc/net/unix, each once. A
// path is the last column, and may hold spaces.
func parseSocketTable(table string) []string {
	var bound []string
	seen := map[string]bool{}
	for line := range strings.SplitSeq(table, "\n") {
		start := strings.IndexAny(line, "/@")
		if start > 0 && line[start-1:start+1] == " /" && !seen[line[start:]] {
			seen[line[start:]] = true
			bound = append(bound, line[start:])
		}
	}
	return bound
}
