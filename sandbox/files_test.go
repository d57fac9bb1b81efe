//go:build linux

package sandbox_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/sandbox"
)

func TestFileCallsRunInside(t *testing.T) {
	for _, backend := range []policy.Backend{policy.BackendAuto, policy.BackendLandlock} {
		t.Run(string(backend), func(t *testing.T) {
			top, err := os.MkdirTemp(".", "files-")
			testhost.Must(t, err)
			top, err = filepath.Abs(top)
			testhost.Must(t, err)
			t.Cleanup(func() { os.RemoveAll(top) })
			workspace, secret := filepath.Join(top, "project"), filepath.Join(top, "secret")
			testhost.Must(t, errors.Join(os.Mkdir(workspace, 0o755), os.WriteFile(secret, []byte("mine"), 0o600)))
			sb := open(t, sandbox.Options{Dir: workspace, Policy: policy.Policy{
				Backend: backend, Files: policy.Files{Workspace: workspace, Deny: []string{secret}},
			}})
			checkFileCalls(t, sb)

			sh(t, sb, "ln -s ../secret planted")
			if _, err := sb.ReadFile(t.Context(), "planted"); !errors.Is(err, fs.ErrPermission) {
				t.Errorf("reading through a link: %v", err)
			}
			if err := sb.WriteFile(t.Context(), "planted", nil); !errors.Is(err, fs.ErrPermission) {
				t.Errorf("writing through a link: %v", err)
			}
			if got, err := os.ReadFile(filepath.Join(workspace, "planted")); string(got) != "mine" {
				t.Errorf("on the host, the link gives %q, %v", got, err)
			}
		})
	}
}

func checkFileCalls(t *testing.T, sb *sandbox.Sandbox) {
	const content = "a\xff\x00b"
	testhost.Must(t, sb.WriteFile(t.Context(), "new/\xfe", []byte(content)))
	if got, err := sb.ReadFile(t.Context(), "new/\xfe"); string(got) != content {
		t.Errorf("read back %q, %v", got, err)
	}
	sh(t, sb, "mkdir new/dir; ln -s dir new/link; mkfifo new/pipe")
	sh(t, sb, "truncate -s 257M ${TMPDIR:-/tmp}/huge; ln -s ${TMPDIR:-/tmp}/huge huge")
	want := []sandbox.DirEntry{
		{Name: "dir", Type: fs.ModeDir}, {Name: "link", Type: fs.ModeSymlink}, {Name: "pipe", Type: fs.ModeIrregular},
		{Name: "\xfe", Size: int64(len(content))},
	}
	if got, err := sb.ListDir(t.Context(), "new"); !slices.Equal(got, want) {
		t.Errorf("listed %v, %v", got, err)
	}
	for path, want := range map[string]error{
		"missing": fs.ErrNotExist, "new": syscall.EISDIR, "new/pipe": syscall.EINVAL, "/dev/zero": syscall.EINVAL,
		"huge": syscall.EFBIG,
	} {
		if _, err := sb.ReadFile(t.Context(), path); !errors.Is(err, want) {
			t.Errorf("reading %s: got %v, want %v", path, err, want)
		}
	}
}
