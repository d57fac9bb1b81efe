package testhost

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// RunUnprivileged runs a package that uses InWorkspace again, as an ordinary user.
func RunUnprivileged(t *testing.T) {
	t.Helper()
	const user = 54321
	if os.Geteuid() != 0 {
		t.Skip("needs root; this pass is unprivileged itself")
	}
	t.Parallel()
	// The user may be unable to reach either program where it is.
	dir := filepath.Join(os.Getenv("HOME"), "unprivileged")
	self, err := os.Executable()
	Must(t, err)
	Must(t, os.Mkdir(dir, 0o755))
	t.Cleanup(func() { os.RemoveAll(dir) })
	Must(t, os.Chown(dir, user, user))
	Must(t, exec.Command("install", "-m755", self, dir+"/test").Run())
	Must(t, exec.Command("install", "-m755", os.Getenv(BinaryVariable), dir+"/cordon").Run())
	cmd := exec.CommandContext(t.Context(), dir+"/test")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir, "CORDON_TEST_DIR="+dir, BinaryVariable+"="+dir+"/cordon")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
}
