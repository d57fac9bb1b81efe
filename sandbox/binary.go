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
)

// BinaryVariable names the environment variable that says where cordon is.
const BinaryVariable = "CORDON_BIN"

func (c *Cmd) findBinary() (string, error) {
	path := cmp.Or(c.Binary, os.Getenv(BinaryVariable))
	if path == "" {
		path = c.searchPath()
	}
	if path == "" {
		return "", errors.New("no cordon in PATH, outside the folders that the sandbox can write; install it, or set " + BinaryVariable)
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
	writable := c.writableFolders()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		path, err := exec.LookPath(filepath.Join(dir, "cordon"))
		if err != nil {
			continue
		}
		ways := []string{realPath(path)}
		for ; !paths.IsRoot(dir); dir = filepath.Dir(dir) {
			ways = append(ways, realPath(dir))
		}
		if !slices.ContainsFunc(ways, func(way string) bool {
			return slices.ContainsFunc(writable, func(folder string) bool { return paths.Within(way, folder) })
		}) {
			return path
		}
	}
	return ""
}

// writableFolders errs on the wide side: it has every checkout around the
// working directory, where cordon takes the nearest.
func (c *Cmd) writableFolders() []string {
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
	folders := slices.Clone(workspaces)
	for _, path := range c.Policy.Files.Write {
		for _, base := range append(workspaces, dir) {
			folders = append(folders, resolve(path, base))
		}
	}
	return folders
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
		return fmt.Errorf("%s has API level %d, and this program needs %d; install cordon %s or later", path, level, buildinfo.APILevel, buildinfo.Version)
	}
	checked.Lock()
	defer checked.Unlock()
	checked.files[path] = info
	return nil
}
