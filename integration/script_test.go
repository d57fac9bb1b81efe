//go:build linux

package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/landlock"
)

// TestScripts runs testdata/script. Each script starts in its workspace, $WS,
// which is $HOME/project; $OUT is a directory elsewhere. Files of the archive
// land in $WORK. $LINKS holds cordon under the name bwrap.
func TestScripts(t *testing.T) {
	runScripts(t, "testdata/script", "LINKS="+linkDir(), "ROUNDS="+raceRounds())
}

func TestHome(t *testing.T) { runScriptsInEachBackend(t, "testdata/home") }

func TestUndo(t *testing.T) { runScriptsInEachBackend(t, "testdata/undo") }

func TestGuards(t *testing.T) { runScriptsInEachBackend(t, "testdata/guards") }

func TestHeld(t *testing.T) { runScriptsInEachBackend(t, "testdata/held") }

func TestProfiles(t *testing.T) { runScriptsInEachBackend(t, "testdata/profiles") }

func TestNetwork(t *testing.T) { runScriptsInEachBackend(t, "testdata/network") }

func TestAdvice(t *testing.T) { runScriptsInEachBackend(t, "testdata/advice") }

func TestShell(t *testing.T) { runScriptsInEachBackend(t, "testdata/shell") }

// runScriptsInEachBackend names the backend in $BACKEND.
func runScriptsInEachBackend(t *testing.T, dir string) {
	t.Helper()
	t.Parallel()
	for _, name := range []string{"container", "landlock"} {
		t.Run(name, func(t *testing.T) { runScripts(t, dir, "BACKEND="+name) })
	}
}

// TestHardLinks runs testdata/hardlinks in each backend, which $BACKEND names.
func TestHardLinks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"container", "landlock"} {
		t.Run(name, func(t *testing.T) { runScripts(t, "testdata/hardlinks", "BACKEND="+name) })
	}
}

func runScripts(t *testing.T, dir string, variables ...string) {
	t.Helper()
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		WorkdirRoot:         newDir(t),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, variables...)
			return setUpScript(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":        exits,
			"refused":      refused,
			"needs":        needs,
			"use-backend":  useBackend,
			"tmpdir":       tmpdir,
			"fails":        fails,
			"eventually":   eventuallySucceeds,
			"bundle":       bundle,
			"edit":         edit,
			"status":       status,
			"up":           up,
			"nothing-left": nothingLeft,
		},
		Condition: func(name string) (bool, error) {
			if version, isABI := strings.CutPrefix(name, "abi:"); isABI {
				abi, err := strconv.Atoi(version)
				return landlock.KernelABI() >= landlock.ABI(abi), err
			}
			switch name {
			case "root":
				return os.Geteuid() == 0, nil
			case "guest":
				return os.Getenv(guestVariable) != "", nil
			case "cgroups":
				return hasCgroups(), nil
			case "userns":
				return hasUserns(), nil
			case "watches":
				text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // without inotify there are none
				allowance, _ := strconv.Atoi(strings.TrimSpace(string(text)))
				return allowance >= 20000, nil
			case "libseccomp":
				version, err := exec.Command("cordon", "--version").Output()
				return strings.Contains(string(version), "libseccomp"), err
			default:
				return false, errors.New("unknown condition")
			}
		},
	})
}

// hasUserns mounts too, since Ubuntu lets the namespace be made.
func hasUserns() bool {
	return exec.Command("unshare", "--map-root-user", "--mount", "true").Run() == nil
}

var dirCount atomic.Int32

// newDir stands in for t.TempDir, which is in /tmp where a sandbox cannot see it.
func newDir(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(top, strconv.Itoa(int(dirCount.Add(1))))
	must(t, errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)))
	return dir
}

type testKey struct{}

func setUpScript(env *testscript.Env) error {
	home, outside := filepath.Join(env.WorkDir, "home"), filepath.Join(env.WorkDir, "outside")
	env.Cd = filepath.Join(home, "project")
	env.Values[testKey{}] = env.T()
	env.Vars = append(env.Vars, "HOME="+home, "WS="+env.Cd, "OUT="+outside, "LC_ALL=C",
		"UID="+strconv.Itoa(os.Geteuid()), "GID="+strconv.Itoa(os.Getegid()),
		"ABI="+strconv.Itoa(int(landlock.KernelABI())),
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test",
		"GIT_COMMITTER_EMAIL=test@example.com")
	return errors.Join(os.MkdirAll(env.Cd, 0o755), os.MkdirAll(outside, 0o755))
}

// exits STATUS PROGRAM ARG... runs a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// refused WORDS PROGRAM ARG... expects status 125, no output, and one line from
// cordon that holds WORDS.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	exits(ts, false, append([]string{"125"}, args[1:]...))
	checkComplaint(ts, ts.ReadFile("stderr"), args[0])
}

// fails is refused for runc's subcommands, whose status is 1, and whose message may
// follow libcontainer's warnings.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	exits(ts, false, append([]string{"1"}, args[1:]...))
	warnings := regexp.MustCompile(`(?m)^.* level=warning .*\n`)
	checkComplaint(ts, warnings.ReplaceAllString(ts.ReadFile("stderr"), ""), args[0])
}

func checkComplaint(ts *testscript.TestScript, stderr, words string) {
	if ts.ReadFile("stdout") != "" || !strings.HasPrefix(stderr, "cordon: ") || strings.Count(stderr, "\n") != 1 ||
		!strings.Contains(stderr, words) {
		ts.Fatalf("want just one line from cordon, with %q", words)
	}
}

// needs root | userns | apparmor | static | landlock=ABI | PROGRAM ... skips a script that this host cannot run.
func needs(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value(testKey{}).(testscript.T)
	for _, need := range args {
		lacking, fixable := "", false
		switch version, isABI := strings.CutPrefix(need, "landlock="); {
		case isABI:
			abi, err := strconv.Atoi(version)
			ts.Check(err)
			if landlock.KernelABI() < landlock.ABI(abi) {
				lacking = "Landlock ABI " + version
			}
		case need == "root":
			if os.Geteuid() != 0 {
				lacking = "root"
			}
		case need == "userns":
			if !hasUserns() {
				lacking = "user namespaces"
			}
		case need == "apparmor":
			_, loadErr := os.Stat("/sys/kernel/security/apparmor/.load")
			if _, err := exec.LookPath("apparmor_parser"); errors.Join(err, loadErr) != nil {
				lacking = "AppArmor and its parser"
				fixable = loadErr == nil
			}
		case need == "static":
			if !isStatic(filepath.Join(binDir, "cordon")) {
				lacking = "a static cordon, which `make test` builds"
				fixable = true
			}
		default:
			if _, err := exec.LookPath(need); err != nil {
				lacking = "the program " + need
				fixable = true
			}
		}
		if fixable && testhost.InCI() {
			ts.Fatalf("CI lacks %s", lacking)
		}
		if lacking != "" {
			t.Skip("this run lacks " + lacking)
		}
	}
}

// use-backend NAME has the user's policy choose a backend, and skips the script if the host lacks that.
func useBackend(ts *testscript.TestScript, _ bool, args []string) {
	needs(ts, false, []string{map[string]string{"container": "userns", "landlock": "landlock=2"}[args[0]]})
	dir := filepath.Join(ts.Getenv("HOME"), ".config", "cordon")
	ts.Check(os.MkdirAll(dir, 0o755))
	ts.Check(os.WriteFile(filepath.Join(dir, "policy.toml"), fmt.Appendf(nil, "backend = %q\n", args[0]), 0o644))
}

// up NAME FLAG... makes a named sandbox, which ends with the script at the latest.
func up(ts *testscript.TestScript, _ bool, args []string) {
	down := exec.Command("cordon", "down", args[0])
	down.Env = []string{"HOME=" + ts.Getenv("HOME")}
	ts.Defer(func() { _ = down.Run() }) // the script may have ended it
	ts.Check(ts.Exec("cordon", slices.Concat([]string{"up", "--owner-pid", strconv.Itoa(os.Getpid())}, args)...))
}

// tmpdir NAME makes a directory in the host's /tmp, and sets $NAME to it.
func tmpdir(ts *testscript.TestScript, _ bool, args []string) {
	dir, err := os.MkdirTemp("/tmp", "cordon-test-")
	ts.Check(err)
	ts.Defer(func() { os.RemoveAll(dir) })
	ts.Setenv(args[0], dir)
}
