// Package fdpath reads paths such as /dev/fd/3 as the descriptors that they name.
// Opening the path would fail for a socket, and for another user's pipe.
package fdpath

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
)

// files holds on to every File, since the garbage collector would close its descriptor.
var (
	filesMu sync.Mutex
	files   = map[uint64]*os.File{0: os.Stdin, 1: os.Stdout, 2: os.Stderr}
)

var standardStreams = map[string]uint64{"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}

// number returns the descriptor that path names, if it names one.
func number(path string) (fd uint64, ok bool) {
	if fd, ok := standardStreams[path]; ok {
		return fd, true
	}
	digits, found := strings.CutPrefix(strings.Replace(path, "/proc/self/fd/", "/dev/fd/", 1), "/dev/fd/")
	fd, err := strconv.ParseUint(digits, 10, 31)
	return fd, found && err == nil
}

// File returns the descriptor that path names, if it names one. The caller must not close it.
func File(path string) (*os.File, bool) {
	fd, ok := number(path)
	if !ok {
		return nil, false
	}
	filesMu.Lock()
	defer filesMu.Unlock()
	if files[fd] == nil {
		files[fd] = os.NewFile(uintptr(fd), path)
	}
	return files[fd], true
}

// CheckInherited refuses a path that names a descriptor which this process was not
// started with. By now, that number may belong to one of its own.
func CheckInherited(path string) error {
	if fd, ok := number(path); ok && !IsInherited(int(fd)) {
		return fmt.Errorf("%s is not open; the program that starts cordon must pass it on", path)
	}
	return nil
}
