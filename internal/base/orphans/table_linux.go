package orphans

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// A procID is a process's name in /proc. That is not its pid where /proc belongs
// to an outer PID namespace, as in a sandbox under a masked /proc.
type procID string

func (id procID) read(file string) string {
	text, _ := os.ReadFile("/proc/" + string(id) + "/" + file) // It may have ended.
	return string(text)
}

// pids lists the process's pid in each PID namespace, from that of /proc inwards.
func (id procID) pids() []string {
	_, rest, _ := strings.Cut(id.read("status"), "\nNSpid:")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// threads lists the main thread last, since a thread that ends hands its children to that one.
func (id procID) threads() (names []string) {
	entries, _ := os.ReadDir("/proc/" + string(id) + "/task") // It may have ended.
	for _, entry := range entries {
		if entry.Name() != string(id) {
			names = append(names, entry.Name())
		}
	}
	return append(names, string(id))
}

// A table is /proc, as this process sees it.
type table struct {
	self procID
	// depth counts the PID namespaces between that of /proc and this one.
	depth int
	// byParent, if set, is a scan of every process. It takes the place of the kernel's lists of children.
	byParent map[procID][]procID
}

func openTable() table {
	self, _ := os.Readlink("/proc/self") // It exists, since cordon started itself through it.
	t := table{self: procID(self)}
	t.depth = max(len(t.self.pids())-1, 0)
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return t.scanned()
	}
	return t
}

// scanned returns t with a scan of every process. That is slow, but unlike the kernel's
// lists of children it misses none that lives through the scan.
func (t table) scanned() table {
	t.byParent = map[procID][]procID{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id := procID(entry.Name()); id[0] >= '0' && id[0] <= '9' {
			parent := readStat(id).parent
			t.byParent[parent] = append(t.byParent[parent], id)
		}
	}
	return t
}

func (t table) children(parent procID) (found []procID) {
	if t.byParent != nil {
		return t.byParent[parent]
	}
	for _, thread := range parent.threads() {
		for child := range strings.FieldsSeq(parent.read("task/" + thread + "/children")) {
			found = append(found, procID(child))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// pid returns 0 for a process that is gone.
func (t table) pid(id procID) int {
	number := string(id)
	if t.depth > 0 {
		pids := id.pids()
		if len(pids) <= t.depth {
			return 0
		}
		number = pids[t.depth]
	}
	pid, _ := strconv.Atoi(number)
	return pid
}

type stat struct {
	parent, session procID
	started         Moment
	state           string
}

func readStat(id procID) stat {
	// The fields of proc_pid_stat(5), counted from the one after the name, which may hold anything.
	const state, parent, session, started = 0, 1, 3, 19
	text := id.read("stat")
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) <= started {
		return stat{}
	}
	ticks, _ := strconv.ParseUint(fields[started], 10, 64)
	return stat{
		parent:  procID(fields[parent]),
		session: procID(fields[session]),
		started: Moment(ticks),
		state:   fields[state],
	}
}
