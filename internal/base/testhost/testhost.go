// Package testhost is what the tests know about the machine that they run on.
package testhost

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// BinaryVariable names the cordon under test. `make test` sets it.
const BinaryVariable = "CORDON_BIN"

// Binary returns the cordon under test, which it builds into dir if none is named.
func Binary(dir string) (string, error) {
	if path := os.Getenv(BinaryVariable); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(dir, "cordon")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.Command("go", "build", "-o", path, "github.com/cordon-sandbox/cordon/cmd/cordon")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build cordon: %w\n%s", err, output)
	}
	return path, nil
}

// MkdirVisible makes a directory outside /tmp, whose content a sandbox could not see.
// When root makes it, other users can reach it too.
func MkdirVisible() (string, error) {
	parent := os.Getenv("CORDON_TEST_DIR")
	if parent == "" && os.Geteuid() == 0 && runtime.GOOS == "linux" {
		parent = "/var/lib"
	} else if parent == "" {
		var err error
		if parent, err = os.UserHomeDir(); err != nil {
			return "", err
		}
	}
	dir, err := os.MkdirTemp(parent, "cordon-")
	if err != nil {
		return "", err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// T is what testing.T and rapid.T have in common.
type T interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

// Must ends a test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// InCI reports whether the tests run in CI, where a missing program fails a test instead of skipping it.
func InCI() bool { return os.Getenv("CI") != "" }

// NeedPrograms skips a test on a machine that lacks a program. CI must install it.
func NeedPrograms(tb testing.TB, names ...string) {
	tb.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil && InCI() {
			tb.Fatalf("CI lacks the program %s", name)
		} else if err != nil {
			tb.Skipf("this host lacks the program %s", name)
		}
	}
}

// InWorkspace runs a package's tests in a workspace, under a home of their own, with
// the binary in its variable.
func InWorkspace(m *testing.M) {
	top, err := MkdirVisible()
	if err != nil {
		log.Fatal(err)
	}
	defer state.RemoveAll(top) //nolint:errcheck // The tests are over.
	binary, err := Binary(top)
	workspace := filepath.Join(top, "project")
	err = errors.Join(err, os.Setenv(BinaryVariable, binary), os.Setenv("HOME", top), os.Setenv("USERPROFILE", top),
		os.Unsetenv("XDG_STATE_HOME"), os.Unsetenv("XDG_CONFIG_HOME"),
		os.Mkdir(workspace, 0o755), os.Chdir(workspace))
	if err != nil {
		log.Panic(err)
	}
	m.Run()
}
