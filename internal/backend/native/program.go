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
	name, dirs := c.Args[0], []string{""}
	if filepath.Base(name) == name {
		dirs = filepath.SplitList(cmp.Or(searchPath(c.Env), "/usr/bin:/bin"))
	}
	code, what := report.CodeNotFound, "command not found"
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
			code, what = report.CodeNotExecutable, "not executable"
		}
	}
	return "", report.WithCode(code, fmt.Errorf("%s: %s", name, what))
}

func searchPath(env []string) string {
	for _, entry := range slices.Backward(env) {
		if name, value, _ := strings.Cut(entry, "="); name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return ""
}
