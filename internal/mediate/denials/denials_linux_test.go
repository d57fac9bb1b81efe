package denials

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cordon-sandbox/cordon/report"
	"github.com/cordon-sandbox/cordon/seccomp"
	"github.com/cordon-sandbox/cordon/seccomp/notify"
)

type denialList []report.Denial

func (l *denialList) Denied(_ uint64, denial report.Denial) { *l = append(*l, denial) }
func (l *denialList) Retract(uint64, report.Op, string)     {}
func (l *denialList) Connected(uint16)                      {}
func (l *denialList) SetUnavailable(error)                  {}

func TestOnlyTheFiltersObservedCallsContinue(t *testing.T) {
	got := slices.Sorted(slices.Values(Handlers(Sandbox{}, seccomp.Traps{Denials: true}, nil)[0].Calls))
	if want := (seccomp.Traps{Denials: true}).Calls(); !slices.Equal(got, want) {
		t.Errorf("the observer declares\n%v\nand the filter traps\n%v", got, want)
	}
}

func TestARefusedCallFailsAndNamesItsFlag(t *testing.T) {
	for _, c := range []struct {
		name string
		arg  uint64
		want denialList
	}{
		{"ptrace", 0, denialList{{Op: report.Syscall, Target: "ptrace", Allow: []string{"--allow-ptrace"}}}},
		{"setns", 0, denialList{{Op: report.Syscall, Target: "setns", Allow: []string{"--allow-userns"}}}},
		{"mount", 0, denialList{{Op: report.Syscall, Target: "mount"}}},
		{"socket", unix.AF_VSOCK, denialList{{Op: report.Syscall, Target: "socket"}}},
		{"socket", unix.AF_INET6, denialList{
			{Op: report.Connect, Target: "network", Allow: []string{"--net", "host"}},
		}},
		{"socket", unix.AF_UNIX, nil},
	} {
		var got denialList
		w := &watcher{recorder: &got, seesAll: true}
		answer := w.refuse(notify.Call{Name: c.name, Args: [6]uint64{c.arg}})
		if !reflect.DeepEqual(answer, notify.Result(unix.EPERM)) || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s(%d) gives %v and %v, want %v", c.name, c.arg, answer, got, c.want)
		}
	}
}

func TestPathsResolveInsideTheSandboxsRoot(t *testing.T) {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "a/b"), 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"a/abs": "/a/b", "a/rel": "../../../a", "loop": "loop", "p": "/proc"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	root, err := os.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	w := &watcher{root: root}
	for _, c := range []struct {
		path   string
		follow bool
		want   file
	}{
		{"/a//b/.", true, file{path: "/a/b", exists: true}},
		{"/a/new", true, file{path: "/a/new"}},
		{"/a/abs", true, file{path: "/a/b", exists: true}},
		{"/a/abs", false, file{path: "/a/abs", exists: true}},
		{"/a/rel/abs/new/deeper", false, file{path: "/a/b/new/deeper"}},
		{"/loop", true, file{}},
		{"/p/self", true, file{}},
		{"", true, file{}},
	} {
		if got := w.resolve(unix.AT_FDCWD, c.path, c.follow); got != c.want {
			t.Errorf("%q, follow %v: got %v, want %v", c.path, c.follow, got, c.want)
		}
	}
}

func TestKnownNoise(t *testing.T) {
	w := &watcher{call: notify.Call{PID: os.Getpid()}}
	for path, want := range map[string]bool{
		"/usr/lib/python3/__pycache__":       true,
		"/home/u/.config/go/telemetry/local": true,
		"/home/u/.config":                    false, // This process is no Go tool.
		"/home/u/not__pycache__":             false,
	} {
		if got := w.isKnownNoise(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
