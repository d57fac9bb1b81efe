//go:build !windows

package sandbox

import (
	"os"
	"os/exec"
)

// inherit hands two files to cmd, and returns how it will know them.
func inherit(cmd *exec.Cmd, in, out *os.File) string {
	cmd.ExtraFiles = []*os.File{in, out}
	return "3,4"
}
