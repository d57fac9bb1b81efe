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
	text, err := io.ReadAll(io.LimitReader(input, MaxSize+1))
	summary := ""
	if err == nil {
		summary, err = applyText(string(text), dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	fmt.Print(summary)
	return 0
}

// applyText is for a process that does nothing else: only SIGKILL can then end it halfway.
func applyText(text, dir string) (summary string, err error) {
	p, err := Parse(text)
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
		return "", failure(fmt.Sprintf("Failed to enter %s: %v", dir, cause(err)))
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return p.Apply(dir)
}
