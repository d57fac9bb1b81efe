//go:build linux && engines

package engines

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

const (
	runcVersion  = "v1.5.3"
	suiteVersion = "v0.9.1-0.20251205004911-5e639034dcdc"
)

// toolPath returns a path in the repository's bin/tools, which outlasts the tests.
func toolPath(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../bin/tools", name))
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

// cachedTool returns a directory in bin/tools, which build fills the first time.
// A build that was cut short is never taken for a finished one.
func cachedTool(t *testing.T, name string, build func(dir string)) string {
	t.Helper()
	path := toolPath(t, name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), "partial-") // beside it: a rename cannot leave its file system
	must(t, err)
	defer os.RemoveAll(dir)
	build(dir)
	must(t, os.Rename(dir, path))
	return path
}

func goCommand(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	got := capture(t, cmd)
	got.want(t, 0)
	return got.stdout
}

// buildRunc returns the runtime that cordon is compared with.
func buildRunc(t *testing.T) string {
	t.Helper()
	return filepath.Join(cachedTool(t, "runc-"+runcVersion, func(dir string) {
		goCommand(t, dir, []string{"GOBIN=" + dir, "CGO_ENABLED=1"}, "install", "-tags", "seccomp",
			"github.com/opencontainers/runc@"+runcVersion)
	}), "runc")
}

// buildSuite returns a directory with the OCI validation programs in programs/,
// and the two files that they expect to find in their working directory.
func buildSuite(t *testing.T) string {
	t.Helper()
	return cachedTool(t, "runtime-tools-"+suiteVersion, func(dir string) {
		source := t.TempDir()
		var module struct{ Dir string }
		decode(t, goCommand(t, source, nil, "mod", "download", "-json",
			"github.com/opencontainers/runtime-tools@"+suiteVersion), &module)
		// As a module it comes with an empty vendor directory, which stops the build.
		must(t, os.CopyFS(source, os.DirFS(module.Dir)))
		must(t, os.RemoveAll(filepath.Join(source, "vendor")))
		targets := map[string]string{"/runtimetest": "./cmd/runtimetest", "/programs/": "./validation/..."}
		for target, packages := range targets {
			goCommand(t, source, []string{"CGO_ENABLED=0"}, "build", "-mod=mod", "-trimpath", "-ldflags=-s -w", "-o",
				dir+target, packages)
		}
		rootfs := "rootfs-" + runtime.GOARCH + ".tar.gz"
		copyFile(t, filepath.Join(source, rootfs), filepath.Join(dir, rootfs))
	})
}

// buildCRIClient returns the program in testdata/cri. A rig has no network to
// fetch modules from, so it uses what was built before it was entered.
func buildCRIClient(t *testing.T) string {
	t.Helper()
	path := toolPath(t, "cri")
	if !insideRig() {
		goCommand(t, "testdata/cri", []string{"CGO_ENABLED=0"}, "build", "-o", path, ".")
	}
	return path
}
