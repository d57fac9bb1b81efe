//go:build unix

package named

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/ipc/control"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/report"
)

func nowhere(*os.File) (control.Address, error) { return control.Address{}, nil }

func TestNames(t *testing.T) {
	for name, good := range map[string]bool{
		"dev": true, "7": true, "My_app-1.2": true, strings.Repeat("a", maxName): true,
		"": false, ".": false, "..": false, "-f": false, "a/b": false, "a b": false, "é": false, "a\nb": false,
		strings.Repeat("a", maxName+1): false,
	} {
		if err := checkName(name); (err == nil) != good {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestOneOfManyGetsAName(t *testing.T) {
	r := registry{state: state.Dir(t.TempDir())}
	var winner atomic.Pointer[claim]
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			c, err := r.claim(control.SandboxInfo{Name: "dev"}, nowhere)
			if err == nil && !winner.CompareAndSwap(nil, c) ||
				err != nil && !strings.Contains(err.Error(), "is taken") {
				t.Errorf("a second claim: %v", err)
			}
			if up, ended, err := r.list(""); len(up) != 1 || len(ended) > 0 || err != nil {
				t.Errorf("got %v, %v, %v", up, ended, err)
			}
		})
	}
	all.Wait()
	winner.Load().release("its reason")
	if up, ended, err := r.list("other"); len(up)+len(ended) > 0 || err != nil {
		t.Errorf("asked for another: %v, %v, %v", up, ended, err)
	}
	for _, want := range []string{"the sandbox dev has ended: its reason", ""} {
		if _, ended, err := r.list(""); strings.Join(report.Texts(ended), "") != want || err != nil {
			t.Errorf("got %v, %v, want %q", ended, err, want)
		}
	}
}

// A sandbox may be up across an upgrade, and must then still be found and ended.
func TestARecordOfTheFirstFormatIsRead(t *testing.T) {
	r := registry{state: state.Dir(t.TempDir())}
	const text = `{"version":1,"sandbox":{"name":"dev","workspace":"/w","backend":"container",` +
		`"started":"2026-01-02T03:04:05Z","pid":7,` +
		`"version":"0.1.0","net":{"allow_hosts":["example.com"]},` +
		`"address":{"protocol":1,"path":"/proc/7/fd/5","inode":"9"}}}`
	if err := errors.Join(
		os.MkdirAll(filepath.Dir(r.file("dev")), 0o700),
		os.WriteFile(r.file("dev"), []byte(text), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	found, err := r.read("dev")
	info := found.Sandbox
	if err != nil || info.PID != 7 || info.Version != "0.1.0" || len(info.Net.AllowHosts) != 1 ||
		info.Address != (control.Address{Protocol: 1, Path: "/proc/7/fd/5", Inode: 9}) {
		t.Errorf("got %+v, %v", info, err)
	}
}
