package hostfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// MountPoints lists the host's mounts. It is empty on a system without /proc.
func MountPoints() []string {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var points []string
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 4 {
			points = append(points, unescape.Replace(fields[4]))
		}
	}
	return points
}

// KernelFiles lists what /proc holds besides processes and links. It is empty on a system without /proc.
func KernelFiles() ([]string, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil && !IsAbsent(err) {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		isProcess := name[0] >= '0' && name[0] <= '9'
		if !isProcess && entry.Type()&fs.ModeSymlink == 0 {
			files = append(files, "/proc/"+name)
		}
	}
	return files, nil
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

// WithRenamedSockets adds, to a list of bound sockets, those that lie beside each name that is gone.
// A program such as ssh binds under a temporary name, and then links the socket into place.
func WithRenamedSockets(bound []string) []string {
	searched := map[string]bool{}
	for _, path := range bound {
		dir := filepath.Dir(path)
		if _, err := os.Lstat(path); err == nil || searched[dir] {
			continue
		}
		searched[dir] = true
		entries, _ := os.ReadDir(dir) // What cannot be listed here cannot be found inside.
		for _, entry := range entries {
			if entry.Type() == fs.ModeSocket {
				bound = append(bound, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return bound
}
