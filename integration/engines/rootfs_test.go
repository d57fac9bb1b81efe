//go:build linux && engines

package engines

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// newRootfs makes a root file system out of the machine's static busybox.
func newRootfs(t *testing.T) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "rootfs")
	for _, dir := range []string{"bin", "etc", "tmp", "work"} {
		must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	busybox, err := exec.LookPath("busybox")
	must(t, err)
	copyFile(t, busybox, filepath.Join(root, "bin/busybox"))
	for applet := range strings.FieldsSeq(output(t, busybox, "--list")) {
		if applet != "busybox" {
			must(t, os.Symlink("busybox", filepath.Join(root, "bin", applet)))
		}
	}
	must(t, os.WriteFile(filepath.Join(root, "etc/passwd"), []byte("root:x:0:0::/:/bin/sh\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(root, "etc/group"), []byte("root:x:0:\n"), 0o644))
	return root
}

// addProgram copies one of the machine's programs, and its libraries, to the
// same paths in root. It returns the program's path.
func addProgram(t *testing.T, root, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	must(t, err)
	for word := range strings.FieldsSeq(path + " " + output(t, "ldd", path)) {
		if filepath.IsAbs(word) {
			copyFile(t, word, filepath.Join(root, word))
		}
	}
	return path
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(to), 0o755))
	// What is there may be a link to busybox, which a write would follow.
	must(t, os.RemoveAll(to))
	must(t, os.WriteFile(to, data, 0o755))
}
