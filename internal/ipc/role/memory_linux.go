package role

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// ReleaseMemory is for a process of a named sandbox, while that has no command. By default its garbage
// would grow to 4 MiB, several times what it needs. It also unmaps the binary's pages, most of which only
// the set-up used. They stay in the kernel's cache, and come back as they are needed.
func ReleaseMemory() {
	debug.SetGCPercent(25)
	debug.FreeOSMemory()
	maps, _ := os.ReadFile("/proc/self/smaps") // Without it, the pages stay mapped.
	var start, end uintptr
	var isFile bool
	for line := range strings.Lines(string(maps)) {
		fields := strings.Fields(line)
		switch {
		// A mapping's first line holds its range, permissions, offset, device and inode.
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			isFile = err == nil && fields[4] != "0" && (fields[1] == "r-xp" || fields[1] == "r--p")
		// A mapping with anonymous pages has been written to, and those would be lost.
		case isFile && len(fields) > 1 && fields[0] == "Anonymous:" && fields[1] == "0":
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
