//go:build linux

// Package integration tries the built binary from outside, on real kernels.
// When root runs these tests, they run a second time as an ordinary user.
package integration

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// The ordinary user of the second pass. It is not nobody, whom a user namespace
// shows in place of anyone unmapped.
const otherUID, otherGID = 54321, 54322

// top holds all that the tests make, and binDir cordon and the probe.
var top, binDir string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "probe" {
		os.Exit(probe(os.Args[1:]))
	}
	// Under nohup, or as a script's background job, children would inherit these as ignored.
	for _, number := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	var err error
	if top, err = testhost.MkdirVisible(); err != nil {
		log.Fatal(err)
	}
	defer state.RemoveAll(top) //nolint:errcheck // The tests are over.
	if err := install(); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func install() error {
	binDir = filepath.Join(top, "bin")
	cordon, err := testhost.Binary(top)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return errors.Join(
		installTools(),
		os.Mkdir(binDir, 0o755),
		copyProgram(cordon, filepath.Join(binDir, "cordon")),
		copyProgram(self, filepath.Join(binDir, "probe")),
		os.Mkdir(shimDir(), 0o755),
		os.WriteFile(filepath.Join(shimDir(), "cordon"),
			[]byte("#!/bin/sh\nexec \"${0%/*}/../cordon\" in dev \"$@\"\n"), 0o755),
		os.Mkdir(linkDir(), 0o755),
		os.Symlink("../cordon", filepath.Join(linkDir(), "bwrap")),
		os.Symlink("cordon", filepath.Join(binDir, "codex-linux-sandbox-x64")),
		os.Symlink("cordon", filepath.Join(binDir, "cordon-shell")),
		os.Symlink("probe", filepath.Join(binDir, "integration.test")),
		os.Setenv("PATH", binDir+":"+os.Getenv("PATH")),
	)
}

// shimDir holds a cordon that enters the sandbox dev.
func shimDir() string { return filepath.Join(binDir, "in") }

// linkDir holds cordon under the name bwrap, apart from the real one.
func linkDir() string { return filepath.Join(binDir, "links") }

// examplesVariable names a copy of the examples, which both passes can read.
const examplesVariable = "CORDON_TEST_EXAMPLES"

// installTools copies the directories of programs that make keeps in the checkout, which
// the second pass's user may not be able to reach. The system's own programs come
// before those in the caller's home, for the same reason.
func installTools() error {
	const variable = "CORDON_TEST_TOOLS"
	if os.Getenv(variable) == "" {
		return nil
	}
	path := "/usr/local/go/bin:/usr/bin:" + os.Getenv("PATH")
	for _, from := range filepath.SplitList(os.Getenv(variable)) {
		to := filepath.Join(top, filepath.Base(from))
		output, err := exec.Command("sh", "-c",
			`cp -al "$0" "$1" 2>/dev/null || { rm -rf "$1"; cp -a "$0" "$1"; }`, from, to).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		path = to + ":" + to + "/node_modules/.bin:" + path
	}
	return errors.Join(
		os.Unsetenv(variable),
		os.CopyFS(filepath.Join(top, "examples"), os.DirFS("../examples")),
		os.Setenv(examplesVariable, filepath.Join(top, "examples")),
		os.Setenv("PATH", path),
	)
}

func copyProgram(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o755)
}

func TestUnprivileged(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root; this pass is unprivileged itself")
	}
	t.Parallel()
	dir := filepath.Join(top, "u") // short, since the scripts bind sockets beneath it
	must(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata")))
	must(t, os.Chown(dir, otherUID, otherGID))

	// -run TestUnprivileged/PATTERN picks tests of the second pass.
	_, pattern, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "TestUnprivileged/")
	cmd := exec.CommandContext(t.Context(), filepath.Join(binDir, "integration.test"), "-test.run="+pattern)
	for _, name := range []string{"test.parallel", "test.skip"} {
		cmd.Args = append(cmd.Args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	if testing.Verbose() {
		cmd.Args = append(cmd.Args, "-test.v")
	}
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir, "CORDON_TEST_DIR="+dir,
		testhost.BinaryVariable+"="+filepath.Join(binDir, "cordon"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: otherUID, Gid: otherGID}}
	output, err := cmd.CombinedOutput()
	t.Logf("as user %d:\n%s", otherUID, output)
	must(t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
