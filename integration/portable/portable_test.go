// Package portable tries the binary in the same way on Linux, macOS and Windows. It needs
// no shell: the test binary is the command.
package portable

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/backend/mxc"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// standIn says that this binary stands in for wxc-exec, and confines nothing.
var standIn = os.Getenv("CORDON_TEST_STAND_IN") == "1"

var self string

func TestMain(m *testing.M) {
	var err error
	if self, err = os.Executable(); err != nil {
		log.Fatal(err)
	}
	switch args := slices.Concat(os.Args[1:], []string{""}); args[0] {
	case "--probe", "--config":
		os.Exit(launch(args))
	case "act":
		if err := act(os.Args[2], os.Args[3:]); err != nil {
			log.Fatal(err)
		}
	default:
		if standIn {
			err = os.Setenv(mxc.LauncherVariable, self)
		}
		if err != nil {
			log.Fatal(err)
		}
		testhost.InWorkspace(m)
	}
}

func act(action string, args []string) error {
	fmt.Println("started")
	switch action {
	case "echo":
		return json.NewEncoder(os.Stdout).Encode(args)
	case "env":
		return json.NewEncoder(os.Stdout).Encode(os.Environ())
	case "write":
		return os.WriteFile(os.ExpandEnv(args[0]), nil, 0o600)
	case "read":
		_, err := os.ReadFile(os.ExpandEnv(args[0]))
		return err
	case "sleep":
		time.Sleep(time.Hour)
	case "orphan":
		child := exec.Command(self, "act", "sleep")
		child.Stdout = os.Stdout
		if err := child.Start(); err != nil {
			return err
		}
		os.Exit(7)
	}
	return nil
}

// run returns only once every process that holds the output has ended.
func run(t *testing.T, status int, flags []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(os.Getenv(testhost.BinaryVariable),
		slices.Concat([]string{"--read", self}, flags, []string{"--", self, "act"}, args)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	cmd.WaitDelay = 30 * time.Second
	cmd.Env = append(os.Environ(), "GITHUB_TOKEN=secret")
	began := time.Now()
	output, err := cmd.Output()
	rest, started := strings.CutPrefix(string(output), "started\n")
	if cmd.ProcessState.ExitCode() != status || !started || time.Since(began) > cmd.WaitDelay {
		t.Fatalf("%q: %v after %v, want status %d\n%s%s", args, err, time.Since(began), status, output, &stderr)
	}
	return rest
}

func decode(t *testing.T, text string) (list []string) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		t.Fatal(err)
	}
	return list
}

func TestArgumentsArriveExactly(t *testing.T) {
	want := []string{"", "a b", `a"b`, `C:\x y\`, `\\"`, "%PATH% & ^", "é日本", "line\nbreak", "--help"}
	if got := decode(t, run(t, 0, nil, append([]string{"echo"}, want...)...)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheEnvironmentIsScrubbed(t *testing.T) {
	env := decode(t, run(t, 0, []string{"--env", "GIVEN=a=b"}, "env"))
	if !slices.Contains(env, "GIVEN=a=b") || slices.ContainsFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, "GITHUB_TOKEN=") || strings.HasPrefix(entry, mxc.LauncherVariable)
	}) {
		t.Errorf("got %q", env)
	}
}

func TestTheTreeEndsWithTheCommand(t *testing.T) {
	run(t, 7, nil, "orphan")
	run(t, 124, []string{"--timeout", "3s"}, "sleep")
}

func TestAMissingProgramIs127(t *testing.T) {
	cmd := exec.Command(os.Getenv(testhost.BinaryVariable), "--", "no-such-program")
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 127 {
		t.Errorf("%v: %s", cmd.ProcessState, output)
	}
}

func TestASettingIsHeldUntilItIsApplied(t *testing.T) {
	run(t, 0, nil, "write", ".envrc")
	if _, err := os.Lstat(".envrc"); err == nil {
		t.Fatal("the file stays on the host")
	}
	for _, step := range []struct{ verb, want string }{{"list", ".envrc"}, {"diff", "b/.envrc"}, {"apply", "applied"}} {
		output, err := exec.Command(os.Getenv(testhost.BinaryVariable), "changes", step.verb).CombinedOutput()
		if err != nil || !strings.Contains(string(output), step.want) {
			t.Fatalf("%s: %v: %s", step.verb, err, output)
		}
	}
	if err := os.Remove(".envrc"); err != nil {
		t.Error(err)
	}
}

func TestTheHostsNetworkCanBeShared(t *testing.T) {
	run(t, 0, []string{"--net", "host"}, "echo")
}

func TestKeptCachesCanBeCleared(t *testing.T) {
	run(t, 0, nil, "write", "$npm_config_cache")
	run(t, 0, nil, "read", "$npm_config_cache")
	if output, err := exec.Command(os.Getenv(testhost.BinaryVariable), "cache", "clear").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	run(t, 1, nil, "read", "$npm_config_cache")
}

func TestRestrictions(t *testing.T) {
	if standIn {
		t.Skip("this host lacks the process security environment")
	}
	outside := filepath.Join(os.Getenv("HOME"), "outside")
	if err := errors.Join(act("write", []string{outside}), act("read", []string{outside})); err != nil {
		t.Fatal(err)
	}
	run(t, 0, nil, "write", "inside")
	run(t, 1, nil, "read", outside)
	run(t, 0, []string{"--read", outside}, "read", outside)
	run(t, 1, nil, "write", outside)
	run(t, 1, []string{"--read", filepath.Dir(outside), "--deny", outside}, "read", outside)
}

func TestDoctorTellsWhetherTheRestrictionsHold(t *testing.T) {
	output, err := exec.Command(os.Getenv(testhost.BinaryVariable), "doctor").CombinedOutput()
	want := "backend works"
	if standIn {
		want = "the probe got past"
	}
	if !strings.Contains(string(output), want) || (err != nil) != standIn {
		t.Errorf("%v: %s", err, output)
	}
}
