package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/buildinfo"
	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/report"
)

// BinaryVariable names the environment variable that says where cordon is.
const BinaryVariable = "CORDON_BIN"

func (c *Cmd) findBinary() (string, error) {
	path := cmp.Or(c.Binary, os.Getenv(BinaryVariable))
	if path == "" {
		path = c.searchPath()
	}
	if path == "" {
		return "", errors.New(
			"no cordon in PATH, outside the folders that the sandbox can write; install it, or set " + BinaryVariable)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return path, c.checkVersion(path)
}

// searchPath passes over what a confined command could have put there, such as
// node_modules/.bin/cordon, which would run the next one unconfined.
func (c *Cmd) searchPath() string {
	writable := c.writableDirs()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		path, err := exec.LookPath(filepath.Join(dir, "cordon"))
		if err != nil {
			continue
		}
		if !isReplaceable(path, writable) {
			return path
		}
	}
	return ""
}

// isReplaceable reports whether a program, or any directory that leads to it, really lies in one of writable.
func isReplaceable(program string, writable []string) bool {
	for path := program; !paths.IsRoot(path); path = filepath.Dir(path) {
		resolved := realPath(path)
		if slices.ContainsFunc(writable, func(dir string) bool { return paths.Within(resolved, dir) }) {
			return true
		}
	}
	return false
}

// writableDirs errs on the wide side: it has every checkout around the
// working directory, where cordon takes the nearest.
func (c *Cmd) writableDirs() []string {
	home, _ := os.UserHomeDir()
	resolve := func(path, base string) string {
		if paths.StartsAtHome(path) {
			return realPath(home + path[1:])
		}
		return realPath(paths.Anchor(path, base))
	}
	here, _ := os.Getwd()
	dir := resolve(c.Dir, here)

	var workspaces []string
	if c.Policy.Files.Workspace != "" {
		workspaces = append(workspaces, resolve(c.Policy.Files.Workspace, dir))
	} else {
		for above := dir; !paths.IsRoot(above) && above != realPath(home); above = filepath.Dir(above) {
			if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil || above == dir {
				workspaces = append(workspaces, above)
			}
		}
	}
	dirs := slices.Clone(workspaces)
	for _, path := range c.Policy.Files.Write {
		for _, base := range append(workspaces, dir) {
			dirs = append(dirs, resolve(path, base))
		}
	}
	return dirs
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// checked remembers the binaries that passed, so that each is asked once.
var checked = struct {
	sync.Mutex
	files map[string]fs.FileInfo
}{files: map[string]fs.FileInfo{}}

func (c *Cmd) checkVersion(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("find cordon: %w", err)
	}
	checked.Lock()
	known := checked.files[path]
	checked.Unlock()
	if known != nil && os.SameFile(known, info) && known.ModTime().Equal(info.ModTime()) {
		return nil
	}
	output, err := exec.CommandContext(c.context(), path, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", path, cmp.Or(c.context().Err(), err))
	}
	_, rest, _ := strings.Cut(string(output), "\n"+buildinfo.APILabel)
	number, _, _ := strings.Cut(rest, "\n")
	level, err := strconv.Atoi(number)
	if err != nil || !strings.HasPrefix(string(output), "cordon version ") {
		return fmt.Errorf("%s is not cordon; set %s to the right program", path, BinaryVariable)
	}
	if level < buildinfo.APILevel {
		return report.WithCode(report.CodeVersionMismatch, fmt.Errorf(
			"%s has API level %d, and this program needs %d; install cordon %s or later",
			path, level, buildinfo.APILevel, buildinfo.Version))
	}
	checked.Lock()
	defer checked.Unlock()
	checked.files[path] = info
	return nil
}
