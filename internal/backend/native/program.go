package native

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/backend"
	"github.com/cordon-sandbox/cordon/report"
)

// findProgram goes by the command's own PATH and directory, so that a launcher's
// failure to find it is never taken for the command's status.
func findProgram(c backend.Command) (string, error) {
	name := c.Args[0]
	dirs := []string{""}
	if filepath.Base(name) == name {
		dirs = filepath.SplitList(cmp.Or(searchPath(c.Env), "/usr/bin:/bin"))
	}
	failure := report.WithCode(report.CodeNotFound, fmt.Errorf("%s: command not found", name))
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.Dir, path)
		}
		found, err := exec.LookPath(path)
		if err == nil {
			return found, nil
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, exec.ErrNotFound) {
			failure = report.WithCode(report.CodeNotExecutable, fmt.Errorf("%s: not executable", name))
		}
	}
	return "", failure
}

func searchPath(env []string) string {
	for _, entry := range slices.Backward(env) {
		name, value, _ := strings.Cut(entry, "=")
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return ""
}
