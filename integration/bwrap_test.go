//go:build linux

package integration

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	rspec "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/seccomp"
)

// geminiOptions start every command line of Gemini CLI's.
const geminiOptions = "--unshare-all --new-session --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp"

// bwrapLines are for a shell, in the workspace $W. $B is bwrap with geminiOptions, and w
// says which of its arguments can be written.
var bwrapLines = map[string]string{
	"read-only":            `$B -- sh -c '. ../w; w new d/f /tmp/x ../x /dev/null /dev/shm/x /x'`,
	"workspace":            `$B --bind $W $W sh -c '. ../w; w new d/f ../x'`,
	"later covers earlier": `$B --ro-bind $W/d $W/d --bind $W $W sh -c 'sleep 0.1; . ../w; w new d/f'`,
	"earlier is covered":   `$B --bind $W/d $W/d --ro-bind $W $W sh -c '. ../w; w new d/f'`,
	"hole in a hole": `$B --bind $W $W --ro-bind $W/d $W/d --bind $W/d/e $W/d/e sh -c '. ../w; ` +
		`w new d/f d/e/f'`,
	"source under a cover": `$B --tmpfs $W --bind $W/d $W/x/y sh -c 'ls . x; cat x/y/f; . ../w; w new x/y/f'`,
	"try": `$B --bind-try $W/no $W/no --ro-bind-try $W/no $W/no --bind-try $W/d $W/d sh -c 'ls; ` +
		`. ../w; w d/f'`,
	"missing source":   `$B --bind $W/no $W/no touch ran`,
	"relative source":  `$B --bind d /tmp/d cat /tmp/d/f`,
	"source is a link": `$B --bind $W/link /tmp/d sh -c '. ../w; w /tmp/d/f'`,
	"link in a destination": `$B --bind $W/link/e $W/link/e --bind $W/d/f $W/absolute/f sh -c '. ../w; ` +
		`w d/e/f d/f d/new'`,
	"point on the host":  `$B --bind $W $W --tmpfs $W/a/b --ro-bind $W/d/f $W/a/c cat a/c`,
	"point in read-only": `$B --tmpfs $W/a touch ran`,
	"file on a dir":      `$B --bind $W/d/f $W/d true`,
	"forbidden dir": `$B --bind $W $W --tmpfs $W/d --remount-ro $W/d sh -c 'ls -A d; stat -c %a d; . ../w; ` +
		`w d/f new'`,
	"point after a remount": `$B --tmpfs $W/d --remount-ro $W/d --bind $W/d/f $W/d/f true`,
	"remount of one":        `$B --bind $W $W --bind $W/d $W/d --remount-ro $W sh -c '. ../w; w new d/f'`,
	"remount of none":       `$B --bind $W $W --remount-ro $W/d true`,
	"forbidden file":        `$B --bind $W $W --ro-bind /dev/null $W/d/f sh -c 'cat d/f; rm d/f; echo $?'`,
	"symlink": `$B --bind $W $W --symlink /dev/null $W/gone --symlink d $W/link --symlink $W /tmp/a/l ` +
		`--tmpfs /tmp/a/l/d ls gone d`,
	"symlink in the way": `$B --bind $W $W --symlink other $W/link true`,
	"writable root":      `$B --bind / / --dev /dev --proc /proc sh -c '. ../w; w new ../x'`,
	"hidden working dir": `$B --tmpfs $W sh -c pwd; cd d; $B --tmpfs $W sh -c pwd; ` +
		`HOME=/no $B --tmpfs $W sh -c pwd`,
	"environment": `env -i PATH=$PATH PLAIN=kept PWD=/stale $B env`,
	"identity": `$B sh -c 'id -u; id -g; umask; echo $$ | wc -c >/dev/null; ` +
		`grep -E "^(NoNewPrivs|Seccomp):" /proc/self/status'`,
	"devices": `$B sh -c 'ls /dev | grep -v core; head -c 3 /dev/zero | wc -c'`,
	"network": `probe listen tcp 127.0.0.1:0 $B probe dial tcp >/dev/null; echo $?; ` +
		`probe listen tcp 127.0.0.1:0 $B --share-net probe dial tcp`,
	"network unshared last": `probe listen tcp 127.0.0.1:0 $B --share-net --unshare-all probe dial tcp >/dev/null`,
	"host's processes":      `$B sh -c "kill -0 $$ 2>/dev/null || echo hidden"`,
	"args": `printf '%s\0' --bind $W/d '/tmp/a b' >../args; ` +
		`$B --args 8 --ro-bind $W/d/e '/tmp/a b/e' sh -c '. ../w; cd /tmp/a\ b; w f e/f' 8<../args`,
	"nested args": `printf '%s\0' --args 7 >../args; $B --args 8 true 8<../args 7</dev/null`,
	"closed args": `$B --args 8 true`,
	"descriptors": `$B --args 8 --seccomp 9 sh -c 'cat <&7; echo five >&5; ls /proc/$$/fd; ` +
		`exit' 8</dev/null 9<../no-mkdir 7<d/f 5>&1`,
	"descriptors, no filter": `$B sh -c 'cat <&3; ls /proc/$$/fd; exit' 3<d/f`,
	"filter": `$B --seccomp 9 sh -c 'touch /tmp/f; mkdir /tmp/d; ls /tmp' 9<../no-mkdir; ` +
		`$B sh -c 'mkdir /tmp/d; ls /tmp'`,
	"filter without forks": `$B --seccomp 9 echo ran 9<../no-fork`,
	"torn filter":          `head -c 12 ../no-mkdir >../torn; $B --seccomp 9 echo ran 9<../torn`,
	"invalid filter":       `head -c 8 ../no-mkdir >../torn; $B --seccomp 9 echo ran 9<../torn`,
	"statuses": `$B sh -c 'exit 7'; echo $?; $B sh -c 'kill $$'; echo $?; $B no-such; echo $?; $B d/f; ` +
		`echo $?; $B; echo $?; $B --bind a`,
	"standard input": `echo in | $B cat`,
	"terminal": `script -qec "$B sh -c 'test -t 0 && echo shared; ` +
		`(: </dev/tty) 2>/dev/null || echo no session' | cat" /dev/null </dev/null`,
	"strays": `$B sh -c 'sleep 1000 & echo left'`,
}

// bwrapResult runs a line, and tells what it printed and what it did to the workspace.
func bwrapResult(t *testing.T, program, line string) (result, stderr string) {
	t.Helper()
	home := newDir(t)
	p := place{t: t, home: home, workspace: filepath.Join(home, "project")}
	must(t, errors.Join(os.Mkdir(p.workspace, 0o755),
		os.WriteFile(filepath.Join(home, "no-mkdir"), denying(t, "mkdir", "mkdirat"), 0o644),
		os.WriteFile(filepath.Join(home, "no-fork"), denying(t, "clone", "clone3", "fork", "vfork", "setpgid", "chdir"),
			0o644),
		os.WriteFile(filepath.Join(home, "w"),
			[]byte(`w() { for f; do (echo new >>"$f") 2>/dev/null && echo "wrote $f"; done; echo tried; }`), 0o644)))
	cmd := p.command("sh", "-c", `mkdir -p d/e; echo old >d/f; ln -s d link; ln -s $W/d absolute
		(`+line+`); echo "status $?"; find . -printf '%p %y %m %l\n' | sort; cat d/f`)
	cmd.Env = append(cmd.Env, "W="+p.workspace, "B="+program+" "+geminiOptions)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	must(t, err)
	return strings.ReplaceAll(string(output), home, "~"), complaints.String()
}

func denying(t *testing.T, calls ...string) []byte {
	t.Helper()
	arch, err := seccomp.ParseArch(runtime.GOARCH)
	must(t, err)
	program, err := seccomp.Compile(&rspec.LinuxSeccomp{DefaultAction: rspec.ActAllow,
		Syscalls: []rspec.LinuxSyscall{{Names: calls, Action: rspec.ActErrno}}}, arch)
	must(t, err)
	return program.Raw()
}

func needUserns(t *testing.T) {
	t.Helper()
	if !hasUserns() {
		t.Skip("this host lacks user namespaces")
	}
}

func TestBwrapIsLikeBubblewrap(t *testing.T) {
	needUserns(t)
	testhost.NeedPrograms(t, "bwrap", "script")
	t.Parallel()
	for name, line := range bwrapLines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, theirs := bwrapResult(t, "bwrap", line)
			got, ours := bwrapResult(t, filepath.Join(linkDir(), "bwrap"), line)
			if got != want || strings.HasPrefix(ours, "bwrap: ") != strings.HasPrefix(theirs, "bwrap: ") {
				t.Errorf("%s\ncordon:\n%s%s\nbubblewrap:\n%s%s", line, ours, got, theirs, want)
			}
			t.Log(got, ours)
		})
	}
}

func TestBwrapDiesWithItsParent(t *testing.T) {
	needUserns(t)
	p := newPlace(t)
	args := slices.Concat([]string{"-c", `"$@"; exit`, "sh", filepath.Join(linkDir(), "bwrap")},
		strings.Fields(geminiOptions))
	parent := p.command("sh", append(args, "sh", "-c", "echo started; sleep 1000")...)
	stdout, err := parent.StdoutPipe()
	must(t, errors.Join(err, parent.Start()))
	_, err = stdout.Read(make([]byte, 1))
	pids := tree(t, parent.Process.Pid)
	must(t, errors.Join(err, parent.Process.Kill()))
	if _, killed := errors.AsType[*exec.ExitError](parent.Wait()); !killed || len(pids) < 4 {
		t.Fatalf("the parent had the processes %v", pids)
	}
	eventually(t, "the end of all", func() bool { return allGone(pids) })
}
