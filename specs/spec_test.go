package specs_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/backend/container"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/specs"
)

func sandboxSpec(t *testing.T, workspace string, abi landlock.ABI) *specs.Spec {
	t.Helper()
	spec, err := container.NewSpec(&plan.Plan{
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
		if decoded, err := specs.Decode(text); err != nil || !reflect.DeepEqual(decoded, spec) {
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
	for want, change := range map[string]func(*specs.Spec){
		"not a sandbox":        func(s *specs.Spec) { s.Root.Path = "rootfs" },
		"print it again":       func(s *specs.Spec) { s.Process.User.UID = 0 },
		"process is missing":   func(s *specs.Spec) { s.Process = nil },
		"process.args":         func(s *specs.Spec) { s.Process.Args = nil },
		"process.cwd":          func(s *specs.Spec) { s.Process.Cwd = "." },
		"pid namespaces":       func(s *specs.Spec) { s.Linux.Namespaces = s.Linux.Namespaces[:2] },
		"process.capabilities": func(s *specs.Spec) { s.Process.Capabilities.Ambient = []string{"CAP_KILL"} },
		"hooks":                func(s *specs.Spec) { s.Hooks = &rspec.Hooks{Poststop: []rspec.Hook{{}}} },
	} {
		spec := sandboxSpec(t, "/work", 9)
		change(spec)
		if err := spec.CheckSandbox(7, 8); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheKeeperGetsAllButTheCommand(t *testing.T) {
	for name, change := range map[string]func(*specs.Spec){
		"usual":     func(*specs.Spec) {},
		"not UTF-8": func(s *specs.Spec) { s.Mounts = []rspec.Mount{{Destination: "/\xff%41"}} },
		"rlimits":   func(s *specs.Spec) { s.Process.Rlimits = []rspec.POSIXRlimit{{Type: "RLIMIT_CORE"}} },
	} {
		want, sent := specs.NewSandbox(1, 2, false), specs.NewSandbox(1, 2, false)
		change(want)
		change(sent)
		sent.Process.Args = []string{"secret"}
		sent.Process.Env = []string{"A=secret"}
		sent.Process.Cwd = "/"
		text, err := sent.ForKeeper()
		got, decodeErr := specs.Decode(text)
		if err != nil || decodeErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: sent %s, got %+v: %v, %v", name, text, got, err, decodeErr)
		}
	}
}

// FuzzDecode takes a spec as far as it goes without a kernel.
func FuzzDecode(f *testing.F) {
	sandbox := specs.NewSandbox(1, 1, false)
	sandbox.Process.Args = []string{"\xff"}
	sandbox.Process.Cwd = "/"
	seed, _ := sandbox.Encode()
	f.Add(seed)
	f.Add([]byte(`{"process": {"landlock": {"handledAccess": {"handledAccessFS": ["write_file"]}}}, /* c */ ` +
		`"annotations": {"cordon-sandbox.github.io/writable": "/a",}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		spec, err := specs.Decode(text)
		if err != nil {
			return
		}
		if spec.CheckSandbox(1, 1) == nil {
			if _, err := spec.ForKeeper(); err != nil {
				t.Error(err)
			}
		}
		first, err := spec.Encode()
		again, decodeErr := specs.Decode(first)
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
func meaning(s *specs.Spec) string {
	if s.Process == nil {
		return fmt.Sprintf("%+v", s.Mounts)
	}
	layers, _, err := specs.Layers(landlock.ABIScopes, s.Annotations, s.Process.Landlock)
	p := s.Process
	return fmt.Sprintf("%q %q %q %+v %+v %t", p.Args, p.Env, p.Cwd, s.Mounts, layers, err == nil)
}
