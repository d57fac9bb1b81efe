package patch

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// Main applies the patch in input, from dir, and returns an exit status.
func Main(input io.Reader, dir string) int {
	summary, err := applyFrom(input, dir)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	fmt.Print(summary)
	return 0
}

// applyFrom makes the whole process ignore the usual signals, so that only SIGKILL can
// leave a patch half applied.
func applyFrom(input io.Reader, dir string) (summary string, err error) {
	text, err := io.ReadAll(io.LimitReader(input, MaxSize+1))
	if err != nil {
		return "", err
	}
	p, err := Parse(string(text))
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(dir) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		dir = here + string(filepath.Separator) + dir
	}
	if _, err := os.Stat(dir); err != nil {
		return "", failuref("Failed to enter %s: %v", dir, cause(err))
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return p.Apply(dir)
}
