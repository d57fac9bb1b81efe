//go:build cgo

package keeper

import (
	"errors"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runc/libcontainer/configs"
	rspec "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/internal/base/filewatch"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/ipc/private"
	"github.com/cordon-sandbox/cordon/specs"
)

// tempDir returns a path without links, since setAside would rename one.
func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testhost.Must(t, err)
	return dir
}

func TestSetAsideRenamesTheFileOrALinkOnTheWay(t *testing.T) {
	dir := tempDir(t)
	testhost.Must(t, os.Mkdir(dir+"/real", 0o700))
	testhost.Must(t, os.WriteFile(dir+"/real/commondir", nil, 0o600))
	testhost.Must(t, os.Symlink("real", dir+"/link"))
	for _, c := range []struct{ path, renamed string }{
		{path: "/real/absent"},
		{path: "/link/commondir", renamed: "/link"},
		{path: "/real/commondir", renamed: "/real/commondir"},
	} {
		var s sandbox
		err := s.setAside(dir + c.path)
		moved := len(s.ended.SetAside) == 1
		if err != nil || moved != (c.renamed != "") {
			t.Fatalf("%s: moved is %v, %v", c.path, moved, err)
		}
		if !moved {
			continue
		}
		notice := s.ended.SetAside[0]
		old := dir + c.renamed
		newName := string(notice.NewName)
		if string(notice.Path) != old || !strings.HasPrefix(newName, filepath.Base(old)+".set-aside-") {
			t.Errorf("%s: the notice is %v", c.path, notice)
		}
		if _, err := os.Lstat(old); err == nil {
			t.Errorf("%s is still there", old)
		}
		_, err = os.Lstat(filepath.Join(filepath.Dir(old), newName))
		testhost.Must(t, err)
	}
}

func TestSetAsideGoesOnAfterItsNoticesAreFull(t *testing.T) {
	path := tempDir(t) + "/planted"
	s := &sandbox{extension: specs.Extension{SetAside: []string{path}}}
	for range maxSetAsideNotices + 2 {
		testhost.Must(t, os.Mkdir(path, 0o700))
		testhost.Must(t, s.setAsideAll())
	}
	if got := len(s.ended.SetAside); got != maxSetAsideNotices {
		t.Errorf("%d notices", got)
	}
}

func TestTheWatcherCoversEveryDirectoryAbove(t *testing.T) {
	w := dirWatcher{}
	w.setPaths([]string{"/old/guard"}, nil)
	w.setPaths([]string{"/a/b/guard"}, []string{"/a/c/file"})
	got := map[string]filewatch.DirEvents{}
	for path, dir := range w {
		got[path] = dir.events
	}
	const created = filewatch.Created
	want := map[string]filewatch.DirEvents{
		"/": created, "/a": created, "/a/b": created, "/a/c": created | filewatch.Modified,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheWatcherFollowsAReplacedDirectory(t *testing.T) {
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGIO)
	defer signal.Stop(changes)
	dir := tempDir(t) + "/dir"
	w := dirWatcher{dir: {fd: -1, events: filewatch.Created}}
	defer w.setPaths(nil, nil)
	testhost.Must(t, os.Mkdir(dir, 0o700))
	if err := w.refresh(); err != nil {
		t.Skipf("this kernel has no dnotify: %v", err)
	}
	testhost.Must(t, os.Rename(dir, dir+".old"))
	testhost.Must(t, os.Mkdir(dir, 0o700))
	testhost.Must(t, w.refresh())
	testhost.Must(t, os.WriteFile(dir+"/new", nil, 0o600))
	<-changes
}

func TestLibcontainerGetsNeitherTheUserNamespaceNorTheFilter(t *testing.T) {
	spec := specs.NewSandbox(7, 8, false)
	spec.Linux.Seccomp = &rspec.LinuxSeccomp{DefaultAction: rspec.ActErrno}
	namespaces := slices.Clone(spec.Linux.Namespaces)
	config, err := containerConfig(spec)
	testhost.Must(t, err)
	if config.Namespaces.Contains(configs.NEWUSER) || len(config.Namespaces) != len(namespaces)-1 {
		t.Errorf("the namespaces are %v", config.Namespaces)
	}
	if config.Seccomp != nil || config.Rootfs != rootfsDir || !config.Readonlyfs {
		t.Errorf("got %+v", config)
	}
	if !slices.Equal(spec.Linux.Namespaces, namespaces) || spec.Linux.Seccomp == nil || !spec.IsSandbox() {
		t.Error("the spec was changed")
	}
}

func TestOnlyARefusalGetsACause(t *testing.T) {
	for text, want := range map[string]private.Cause{
		`error mounting "proc" to rootfs: operation not permitted`:  private.CauseProc,
		`error mounting "sysfs" to rootfs: operation not permitted`: private.CauseSys,
		"failed to unshare: No space left on device":                private.CauseNamespaces,
		`error mounting "proc" to rootfs: cannot allocate memory`:   private.CauseOther,
	} {
		if err := withCause(errors.New(text)); private.CauseOf(err) != want || err.Error() != text {
			t.Errorf("%s: got cause %d", err, private.CauseOf(err))
		}
	}
}
