//go:build linux && engines

package engines

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A result is how a command ended. Its status is -1 if a signal ended it.
type result struct {
	argv           []string
	status         int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("%q: exit status %d\nstdout: %s\nstderr: %s", r.argv, r.status, r.stdout, r.stderr)
}

// want checks the exit status, and that each text is in stdout or stderr.
func (r result) want(t *testing.T, status int, texts ...string) {
	t.Helper()
	if r.status != status {
		t.Fatalf("want exit status %d of %v", status, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.stdout, text) && !strings.Contains(r.stderr, text) {
			t.Fatalf("want %q in the output of %v", text, r)
		}
	}
}

// wantFailure is want for a failure whose exit status is the engine's own affair.
func (r result) wantFailure(t *testing.T, texts ...string) {
	t.Helper()
	if r.status == 0 {
		t.Fatalf("want a failure of %v", r)
	}
	r.want(t, r.status, texts...)
}

// err is nil if the command succeeded.
func (r result) err() error {
	if r.status != 0 {
		return errors.New(r.String())
	}
	return nil
}

func capture(t *testing.T, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{cmd.Args, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// try runs a command that may fail.
func try(t *testing.T, argv ...string) result {
	t.Helper()
	return capture(t, exec.CommandContext(t.Context(), argv[0], argv[1:]...))
}

// output runs a command that must succeed, and returns its trimmed stdout.
func output(t *testing.T, argv ...string) string {
	t.Helper()
	got := try(t, argv...)
	got.want(t, 0)
	return strings.TrimSpace(got.stdout)
}

// tryOnTerminal runs a command on a new terminal, at which input has been typed.
func tryOnTerminal(t *testing.T, input string, argv ...string) result {
	t.Helper()
	// The pipe stays open, since script(1) would type an end of file.
	stdin, keyboard, err := os.Pipe()
	must(t, err)
	defer stdin.Close()
	defer keyboard.Close()
	_, err = keyboard.WriteString(input)
	must(t, err)
	var line strings.Builder
	for _, arg := range argv {
		fmt.Fprintf(&line, "'%s' ", strings.ReplaceAll(arg, "'", `'\''`))
	}
	cmd := exec.CommandContext(t.Context(), "script", "-qec", "exec "+line.String(), "/dev/null")
	cmd.Env = append(os.Environ(), "SHELL=/bin/sh")
	cmd.Stdin = stdin
	return capture(t, cmd)
}

// eventually waits until check returns nil. Its limit only turns a hang into a message.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// waitForText waits until a file holds text, and returns all of the file.
func waitForText(t *testing.T, path, text string) string {
	t.Helper()
	var content []byte
	eventually(t, fmt.Sprintf("%q in %s", text, path), func() (err error) {
		if content, err = os.ReadFile(path); err == nil && !strings.Contains(string(content), text) {
			return fmt.Errorf("it holds %q", content)
		}
		return err
	})
	return string(content)
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}
