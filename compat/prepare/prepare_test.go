//go:build linux

package prepare_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/compat/prepare"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
)

func TestMain(m *testing.M) { testhost.InWorkspace(m) }

// write makes a file in the home directory.
func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(os.Getenv("HOME"), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

// spawn prepares a script with more keys, in which ~ is the home directory.
func spawn(t *testing.T, script, keys string, base policy.Policy) (prepare.Spawn, error) {
	t.Helper()
	text := fmt.Sprintf(`{"command": "/bin/sh", "args": ["-c", %q], %s}`, script, keys)
	request, err := prepare.ReadRequest(strings.NewReader(strings.ReplaceAll(text, "~", os.Getenv("HOME"))))
	if err != nil {
		return prepare.Spawn{}, err
	}
	return prepare.Command(t.Context(), request, prepare.Options{Policy: base})
}

func run(t *testing.T, script, keys string, base policy.Policy) string {
	t.Helper()
	s, err := spawn(t, script, keys, base)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), s.Program, s.Args...)
	cmd.Dir = "/"
	cmd.Env = []string{}
	for name, value := range s.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Fatalf("%v: %s", err, exit.Stderr)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func TestPathsInBothShapes(t *testing.T) {
	for _, dir := range []string{"a", "b", "c", "d", "project/ro"} {
		write(t, dir+"/keep", "")
	}
	const script = `for d in . ro ~/a ~/b ~/c ~/d; do touch $d/x 2>/dev/null && basename $d; done; true`
	for keys, want := range map[string]string{
		`"env": {}`:                           ". ro",
		`"cwd": "~/d"`:                        ". d",
		`"config": {"allowedPaths": ["~/a"]}`: ". ro a",
		`"policy": {"allowedPaths": ["../a", "~/b/missing", ""],
			"additionalPermissions": {"fileSystem": {"read": ["ro", "no"], "write": ["~/c", "~/d/no"]}}}`: ". a b c",
	} {
		if got := run(t, script, keys, policy.Policy{}); got != want {
			t.Errorf("%s: wrote %q, want %q", keys, got, want)
		}
	}
}

func TestNetwork(t *testing.T) {
	own, _ := os.Readlink("/proc/self/ns/net")
	for keys, shared := range map[string]bool{
		`"policy": {"networkAccess": false}`:                     false,
		`"policy": {"networkAccess": true}`:                      true,
		`"policy": {"additionalPermissions": {"network": true}}`: true,
	} {
		got := run(t, "readlink /proc/self/ns/net", keys, policy.Policy{Backend: policy.BackendContainer})
		if (got == own) != shared {
			t.Errorf("%s: in %s, and this process in %s", keys, got, own)
		}
	}
}

func TestARequestUnblocksNoVariable(t *testing.T) {
	got := run(t, "echo $A $B $MY_TOKEN $DB_PASS $GEMINI_CLI_TOKEN $NPM_TOKEN $LD_BIND_NOW ${UNSET-unset}", `
		"env": {"A": "a", "B": "b", "MY_TOKEN": "hush", "DB_PASS": "hush", "GEMINI_CLI_TOKEN": "own",
			"NPM_TOKEN": "passed", "LD_BIND_NOW": "1", "UNSET": null},
		"config": {"sanitizationConfig": {"allowedEnvironmentVariables": ["MY_TOKEN", "DB_PASS"],
			"blockedEnvironmentVariables": ["b"], "enableEnvironmentVariableRedaction": false}}`,
		policy.Policy{Env: policy.Env{Pass: []string{"NPM_TOKEN"}}})
	if want := "a own passed 1 unset"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheRequestsEnvironmentDoesNotSteerCordon(t *testing.T) {
	write(t, ".ssh/id", "secret")
	write(t, "project/planted/cordon/policy.toml", "files.read = ['~/.ssh']")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", write(t, "cloud.json", "secret"))
	const keys = `"env": {"XDG_CONFIG_HOME": "~/project/planted", "HOME": "/usr",
		"LD_PRELOAD": "none.so", "_CORDON_IDS": "1 1"}`
	if got := run(t, "echo $HOME; cat ~/.ssh/id ~/cloud.json; true", keys, policy.Policy{}); got != "/usr" {
		t.Errorf("got %q", got)
	}
	if s, err := spawn(t, "", keys, policy.Policy{}); err != nil || len(s.Env) != 2 {
		t.Errorf("cordon would be spawned with %v, %v", s.Env, err)
	}
}

func TestRefusals(t *testing.T) {
	write(t, ".ssh/sub/id", "secret")
	write(t, "mine/file", "")
	for _, name := range []string{".config/cordon/policy.toml", ".bashrc", ".codex/config.toml", "docs/sub/file",
		"project/.envrc"} {
		write(t, name, "")
	}
	base := policy.Policy{Files: policy.Files{Deny: []string{"~/mine"}, Read: []string{"~/docs"}},
		Net: policy.Net{AllowHosts: []policy.Host{"example.com"}}}
	for keys, want := range map[string]string{
		`"policy": {"allowedPaths": ["~/.ssh"]}`:                                         "the sandbox hides",
		`"policy": {"allowedPaths": ["~/.ssh/missing"]}`:                                 "the sandbox hides",
		`"policy": {"additionalPermissions": {"fileSystem": {"read": ["~/mine/file"]}}}`: "the sandbox hides",
		`"cwd": "~/.ssh/sub"`: "the sandbox hides",
		`"policy": {"allowedPaths": ["~/.config/cordon/policy.toml"]}`: "the sandbox guards",
		`"policy": {"allowedPaths": ["~/.bashrc"]}`:                    "the sandbox guards",
		`"policy": {"allowedPaths": ["~/.codex"]}`:                     "the sandbox guards",
		`"policy": {"allowedPaths": [".envrc"]}`:                       "the sandbox guards",
		`"cwd": "~/.codex"`:                                            "hides or guards",
		`"policy": {"allowedPaths": ["~/docs/sub"]}`:                   "keeps read-only",
		`"policy": {"allowedPaths": ["~/missing"]}`:                    "too much to make writable",
		`"policy": {"allowedPaths": ["/missing"]}`:                     "too much to make writable",
		`"cwd": "~/missing"`:                                           "working folder",
		`"policy": {"networkAccess": true}`:                            "names hosts or ports",
		`"policy": {"forbiddenPaths": ["x"]}`:                          `cannot honour the key "forbiddenPaths"`,
		`"env": {"A": 1}`:                                              "must be a string",
		`"env": {"A=B": "c"}`:                                          `"A" is no name`,
		`"command": ""`:                                                "no command",
		`"cwd": "` + strings.Repeat("x", prepare.MaxRequestSize) + `"`: "larger than the limit",
	} {
		if _, err := spawn(t, "true", keys, base); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", keys, err, want)
		}
	}
}

func FuzzReadRequest(f *testing.F) {
	f.Add(`{"command": "a", "env": {"A_TOKEN": "b", "C": null}, ` +
		`"policy": {"sanitizationConfig": {"allowedEnvironmentVariables": ["a_token"]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		request, _ := prepare.ReadRequest(strings.NewReader(text))
		for name := range prepare.Scrub(request.Env, request.Policy.Sanitization) {
			name = strings.ToUpper(name)
			if strings.Contains(name, "TOKEN") && !strings.HasPrefix(name, "GEMINI_CLI_") &&
				!strings.HasPrefix(name, "GIT_CONFIG_") {
				t.Errorf("%s was kept", name)
			}
		}
	})
}
