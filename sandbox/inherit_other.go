//go:build !windows

package sandbox

import (
	"os"
	"os/exec"
)

// inherit hands two files to cmd, and returns how it will know them.
func inherit(cmd *exec.Cmd, files [2]*os.File) string {
	cmd.ExtraFiles = files[:]
	return "3,4"
}
