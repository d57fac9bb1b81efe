package env

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// readProcess reads kern.procargs2: a count of arguments, the program's path, padding, the arguments,
// and then the environment up to an empty entry. Each string ends with a NUL.
func readProcess(pid int) (parent int, environ []string) {
	const countSize = 4
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	info, infoErr := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || infoErr != nil || len(block) < countSize {
		return 0, nil
	}
	nul := []byte{0}
	_, rest, _ := bytes.Cut(block[countSize:], nul)
	rest = bytes.TrimLeft(rest, "\x00")
	for range binary.NativeEndian.Uint32(block) {
		_, rest, _ = bytes.Cut(rest, nul)
	}
	rest, _, _ = bytes.Cut(rest, []byte{0, 0})
	return int(info.Eproc.Ppid), splitBlock(rest)
}
