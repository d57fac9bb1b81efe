package processes

import (
	"bytes"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// Text is the start of a file in /proc. It is empty for a process that is gone.
type Text []byte

// Read returns the Text of a process's or a thread's entry.
func Read(pid int, name string) Text {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	data := make([]byte, 2048)
	n, _ := unix.Read(fd, data)
	return data[:max(n, 0)]
}

// value returns that of a line "NAME:\tVALUE" that is not the first.
func (t Text) value(name string) string {
	_, rest, _ := bytes.Cut(t, []byte("\n"+name+":\t"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(value)
}

// Number returns a line's value, or -1.
func (t Text) Number(name string, base int) int {
	number, err := strconv.ParseInt(t.value(name), base, 32)
	if err != nil {
		return -1
	}
	return int(number)
}

// Mask returns a line's set of signals.
func (t Text) Mask(name string) uint64 {
	mask, _ := strconv.ParseUint(t.value(name), 16, 64) // A thread that is gone has none.
	return mask
}

// Status holds some fields of a process's stat file. They are zero for a process that is gone.
type Status struct {
	Parent, Group, Session int
	// Terminal is the device number of its controlling one.
	Terminal int
}

// Stat returns the Status of a process or a thread.
func Stat(pid int) (s Status) {
	text := Read(pid, "stat")
	var state string
	afterName := string(text[bytes.LastIndexByte(text, ')')+1:])
	_, _ = fmt.Sscan(afterName, &state, &s.Parent, &s.Group, &s.Session, &s.Terminal)
	return s
}

// A Tree is the descendants of a subreaper, which is named by its id.
type Tree int

// maxDepth ends a walk that the reuse of ids has led in a circle.
const maxDepth = 10000

// Has reports whether a process or a thread is in t.
func (t Tree) Has(pid int) bool {
	for range maxDepth {
		if pid = Stat(pid).Parent; pid <= 1 || pid == int(t) {
			break
		}
	}
	return pid == int(t)
}
