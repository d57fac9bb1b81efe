package specs

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/landlock"
)

func sandboxSpec(t *testing.T, workspace string, abi landlock.ABI) *Spec {
	t.Helper()
	spec, err := FromPlan(&plan.Plan{
		Dir: workspace, Caller: plan.Owner{UID: 7, GID: 8}, LandlockABI: abi, Env: []string{"A=100%"},
		Rules: plan.Rules{{Path: "/", Access: plan.Read}, {Path: workspace, Access: plan.Write}},
		State: state.Dir(workspace + "/state"), Workspace: workspace, Pins: []string{workspace},
		Links: []plan.Link{{Path: "/tmp/link", Target: workspace}},
	}, []string{"ls", workspace})
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestEncodingKeepsEveryByte(t *testing.T) {
	for workspace, isEscaped := range map[string]bool{"/50%41 é": false, "/50%41 \xe9": true} {
		spec := sandboxSpec(t, workspace, 9)
		text, err := spec.Encode()
		if err != nil || strings.Contains(string(text), `"escaped":true`) != isEscaped {
			t.Fatalf("got %s, %v", text, err)
		}
		if decoded, err := Decode(text); err != nil || !reflect.DeepEqual(decoded, spec) {
			t.Errorf("%q came back as %+v, %v", workspace, decoded, err)
		}
	}
}

func TestASpecForANewerKernelIsRefused(t *testing.T) {
	section := sandboxSpec(t, "/work", 9).Process.Landlock
	if _, _, err := section.Fit(6); err == nil || !strings.Contains(err.Error(), "resolve_unix") {
		t.Errorf("got %v", err)
	}
	if _, warning, err := sandboxSpec(t, "/work", 2).Process.Landlock.Fit(2); err != nil || warning != "" {
		t.Errorf("got %q, %v", warning, err)
	}
	if section := sandboxSpec(t, "/work", 1).Process.Landlock; section != nil {
		t.Errorf("ABI 1 gets %+v", section)
	}
}

func TestCheckSandbox(t *testing.T) {
	if err := sandboxSpec(t, "/work", 9).CheckSandbox(7, 8); err != nil {
		t.Error(err)
	}
	for want, change := range map[string]func(*Spec){
		"not a sandbox":        func(s *Spec) { s.Root.Path = "rootfs" },
		"print it again":       func(s *Spec) { s.Process.User.UID = 0 },
		"process is missing":   func(s *Spec) { s.Process = nil },
		"process.args":         func(s *Spec) { s.Process.Args = nil },
		"process.cwd":          func(s *Spec) { s.Process.Cwd = "." },
		"pid namespaces":       func(s *Spec) { s.Linux.Namespaces = s.Linux.Namespaces[:2] },
		"process.capabilities": func(s *Spec) { s.Process.Capabilities.Ambient = []string{"CAP_KILL"} },
		"hooks":                func(s *Spec) { s.Hooks = &rspec.Hooks{Poststop: []rspec.Hook{{}}} },
	} {
		spec := sandboxSpec(t, "/work", 9)
		change(spec)
		if err := spec.CheckSandbox(7, 8); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSwapMapsEveryIDOnce(t *testing.T) {
	for _, owner := range []uint32{0, 1, 1000} {
		for id, want := range map[uint32]uint32{owner: 0, 0: owner, 5: 5, 70000: 70000} {
			var got []uint32
			for _, m := range swap(owner, 0) {
				if id >= m.ContainerID && id-m.ContainerID < m.Size {
					got = append(got, m.HostID+id-m.ContainerID)
				}
			}
			if !slices.Equal(got, []uint32{want}) {
				t.Errorf("owner %d: %d maps to %v", owner, id, got)
			}
		}
	}
}

func TestTheKeeperGetsAllButTheCommand(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Spec)
		whole  bool
	}{
		"usual":     {func(*Spec) {}, false},
		"not UTF-8": {func(s *Spec) { s.Mounts = []rspec.Mount{{Destination: "/\xff%41"}} }, false},
		"host name": {func(s *Spec) { s.Hostname = "box" }, true},
		"masks":     {func(s *Spec) { s.Linux.MaskedPaths = []string{"/a"} }, true},
		"rlimits":   {func(s *Spec) { s.Process.Rlimits = []rspec.POSIXRlimit{{Type: "RLIMIT_CORE"}} }, true},
	} {
		want, sent := NewSandbox(1, 2, false), NewSandbox(1, 2, false)
		test.change(want)
		test.change(sent)
		sent.Process.Args, sent.Process.Env, sent.Process.Cwd = []string{"secret"}, []string{"A=secret"}, "/"
		text, err := sent.ForKeeper()
		got, decodeErr := FromSupervisor(text)
		if err != nil || decodeErr != nil || !reflect.DeepEqual(got, want) || bytes.Contains(text, []byte("Whole")) != test.whole {
			t.Errorf("%s: sent %s, got %+v: %v, %v", name, text, got, err, decodeErr)
		}
	}
}

// FuzzDecode takes a spec as far as it goes without a kernel.
func FuzzDecode(f *testing.F) {
	sandbox := NewSandbox(1, 1, false)
	sandbox.Process.Args, sandbox.Process.Cwd = []string{"\xff"}, "/"
	seed, _ := sandbox.Encode()
	f.Add(seed)
	f.Add([]byte(`{"process": {"landlock": {"handledAccess": {"handledAccessFS": ["write_file"]}}}, /* c */ "annotations": {"cordon-sandbox.github.io/writable": "/a",}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		spec, err := Decode(text)
		if err != nil {
			return
		}
		if spec.CheckSandbox(1, 1) == nil {
			if _, err := spec.ForKeeper(); err != nil {
				t.Error(err)
			}
		}
		first, err := spec.Encode()
		again, decodeErr := Decode(first)
		if err != nil || decodeErr != nil {
			t.Fatalf("%s: %v, %v", first, err, decodeErr)
		}
		// The texts may differ, since an empty list is left out.
		if before, after := meaning(spec), meaning(again); before != after {
			t.Errorf("%s meant %s, and now means %s", first, before, after)
		}
	})
}

// meaning holds the command, the mounts and the Landlock layers.
func meaning(s *Spec) string {
	if s.Process == nil {
		return fmt.Sprintf("%+v", s.Mounts)
	}
	layers, _, err := Layers(landlock.ABIScopes, s.Annotations, s.Process.Landlock)
	return fmt.Sprintf("%q %q %q %+v %+v %t", s.Process.Args, s.Process.Env, s.Process.Cwd, s.Mounts, layers, err == nil)
}
