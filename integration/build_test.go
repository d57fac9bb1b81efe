//go:build linux

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	rspec "github.com/opencontainers/runtime-spec/specs-go"
)

// A plain `go build` has no libseccomp, and is not static.
func TestABuildWithoutLibseccomp(t *testing.T) {
	if _, err := os.Stat("../go.mod"); err != nil {
		t.Skip("needs the source, which only the first pass has")
	}
	c := newContainer(t, func(spec *rspec.Spec) {
		spec.Process.Terminal = false
		spec.Linux.Seccomp = &rspec.LinuxSeccomp{DefaultAction: rspec.ActAllow}
	})
	plain := filepath.Join(c.home, "cordon")
	if output, err := exec.Command("go", "build", "-o", plain, "../cmd/cordon").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	output, err := c.command(plain, "--root", c.state, "run", c.id).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "rebuild it") {
		t.Errorf("a bundle's profile gives %v: %s", err, output)
	}
	output, err = c.command(plain, "--quiet", "--", "probe", "call", "ptrace").CombinedOutput()
	if err != nil || string(output) != "ptrace EPERM\n" {
		t.Errorf("the sandbox's own filter gives %v: %s", err, output)
	}
}
