//go:build linux

package changes

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/apply"
	"github.com/cordon-sandbox/cordon/sandbox"
)

// killVariable has this binary apply a set, and die at a step: "STEP ID".
const killVariable = "CORDON_TEST_KILL_AT"

func TestMain(m *testing.M) {
	var left int
	var id string
	if _, err := fmt.Sscan(os.Getenv(killVariable), &left, &id); err == nil {
		apply.Checkpoint = func() {
			left--
			if left < 0 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}
		if err := applySet(id); err != nil {
			log.Fatal(err)
		}
		return
	}
	// The same cases at each run, unless the command line asks for others.
	err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "15"),
		flag.Set("rapid.nofailfile", "true"), flag.Set("rapid.shrinktime", "3s"))
	if err != nil {
		log.Fatal(err)
	}
	testhost.InWorkspace(m)
}

// Modes bind only an ordinary user.
func TestUnprivileged(t *testing.T) { testhost.RunUnprivileged(t) }

func withSet(id string, act func(*Set) error) error {
	s, err := Open(hostfs.Current("/").StateDir(), id)
	if err != nil {
		return err
	}
	defer s.Close()
	return act(s)
}

func applySet(id string, named ...string) error {
	return withSet(id, func(s *Set) error {
		chosen, err := Select([]*Set{s}, named)
		if err != nil {
			return err
		}
		_, err = s.Apply(chosen[0].Entries, Options{Host: hostfs.Current("/")})
		return err
	})
}

// describe lists all beneath dir. It opens up what is closed, and closes it again.
func describe(t testhost.T, dir string) map[string]string {
	found := map[string]string{}
	var visit func(name string)
	visit = func(name string) {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		testhost.Must(t, err)
		needed := fs.FileMode(0o400)
		if info.IsDir() {
			needed = 0o500
		}
		if info.Mode()&needed != needed {
			testhost.Must(t, os.Chmod(path, info.Mode()|needed))
			defer func() { testhost.Must(t, os.Chmod(path, info.Mode())) }()
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			testhost.Must(t, err)
			content = string(data)
		}
		found[name] = fmt.Sprintf("%v %q", info.Mode(), content)
		if info.IsDir() {
			children, err := os.ReadDir(path)
			testhost.Must(t, err)
			for _, child := range children {
				visit(filepath.Join(name, child.Name()))
			}
		}
	}
	visit(".")
	return found
}

func sameTrees(t testhost.T, what string, got, want map[string]string) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		if got[name] != want[name] {
			t.Fatalf("%s: %q is %s, want %s", what, name, got[name], want[name])
		}
	}
}

// prepare makes a directory, and runs scripts in it directly.
func prepare(t testhost.T, scripts ...string) string {
	dir, err := os.MkdirTemp(os.Getenv("HOME"), "ws")
	testhost.Must(t, err)
	for _, script := range scripts {
		cmd := exec.Command("sh", "-c", script+"\ntrue")
		cmd.Dir = dir
		testhost.Must(t, cmd.Run())
	}
	return dir
}

func review(t testhost.T, dir, script string) (id string) {
	before := describe(t, dir)
	cmd := sandbox.Command("sh", "-c", script+"\ntrue")
	cmd.Dir = dir
	cmd.Policy.Files.Review = new(true)
	testhost.Must(t, cmd.Run())
	sameTrees(t, "under review", describe(t, dir), before)
	return cmd.Report.Changes
}

// operations draws a script. Each of its lines may fail, in the same way in both places.
func operations(kinds ...string) *rapid.Generator[string] {
	name := rapid.Custom(func(t *rapid.T) string {
		part := rapid.SampledFrom([]string{"a", "b", "$'c \"\t\xff'"})
		return "./" + strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "names"), "/")
	})
	return rapid.Custom(func(t *rapid.T) string {
		var script strings.Builder
		for i := range rapid.IntRange(5, 30).Draw(t, "count") {
			fill := strings.NewReplacer("@1", name.Draw(t, "first"), "@2", name.Draw(t, "second"), "@n",
				strconv.Itoa(i))
			line := fill.Replace(rapid.SampledFrom(kinds).Draw(t, "kind"))
			script.WriteString(strings.ReplaceAll(line, "$'", "'") + "\n")
		}
		return script.String()
	})
}

var (
	building = []string{
		"mkdir -p @1", "mkdir -p @1", "echo old@n >@1", "echo old >@1", "ln -s missing@n/x @1", "chmod +x @1",
	}
	changing = []string{
		"mkdir -p @1", "echo new@n >@1", "echo old >@1", "printf more >>@1", "true >@1", "touch @1",
		"rm @1", "rm -r @1", "rm -r @1; mkdir @1", "rm -r @1; echo file >@1",
		"rm @1; mkdir @1", "ln -sfn missing@n/y @1", "chmod 750 @1", "chmod 705 @1", "cp -a @1 @2.copy",
		// Where the overlay makes mv copy a directory, these keep the outcome that of a rename.
		"[ -e @2 ] || [ -L @2 ] || case @2/ in @1/*) ;; *) mv @1 @2 ;; esac", "[ -f @1 ] && mv -fT @1 @2",
	}
)

func TestReviewAndApplyIsRunningDirectly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := operations(building...).Draw(t, "start")
		// Modes close things last, since mv cannot copy what is closed.
		script := operations(changing...).Draw(t, "script") +
			operations("chmod 0 @1", "chmod 555 @1", "mkfifo @1", "true", "true").Draw(t, "closing")
		direct, dir := prepare(t, start), prepare(t, start)
		// Modes bind root only in a sandbox, where it has no capabilities.
		plain := sandbox.Command("sh", "-c", script+"\ntrue")
		plain.Dir = direct
		testhost.Must(t, plain.Run())
		if id := review(t, dir, script); id != "" {
			part := rapid.SampledFrom([]string{"a", "b/a", ""}).Draw(t, "part")
			if part != "" && !strings.Contains(script, "chmod 0") {
				err := applySet(id, filepath.Join(dir, part))
				if err != nil && !strings.Contains(err.Error(), "has no change at") {
					t.Fatal(err)
				}
			}
			if err := applySet(id); err != nil && !strings.Contains(err.Error(), "there is no change set") {
				t.Fatal(err)
			}
		}
		sameTrees(t, "applied", describe(t, dir), describe(t, direct))
	})
	if heads, err := Pending(hostfs.Current("/").StateDir()); len(heads) > 0 || err != nil {
		t.Errorf("left: %v, %v", heads, err)
	}
}

func TestGitAppliesTheDiff(t *testing.T) {
	testhost.NeedPrograms(t, "git")
	// git knows neither directories nor modes, but for one bit of a file's.
	asGit := func(all map[string]string) map[string]string {
		maps.DeleteFunc(all, func(_, what string) bool { return what[0] == 'd' })
		for name, what := range all {
			all[name] = what[:1] + what[3:4] + what[10:]
		}
		return all
	}
	rapid.Check(t, func(t *rapid.T) {
		start, script := operations(building...).Draw(t, "start"), operations(changing...).Draw(t, "script")
		direct, dir := prepare(t, start, script), prepare(t, start)
		var patch strings.Builder
		if id := review(t, dir, script); id != "" {
			testhost.Must(t, withSet(id, func(s *Set) error {
				return errors.Join(s.Diff(s.Changes(), &patch, false), s.Discard(s.Changes(), false))
			}))
		}
		// Nor can it put a file in the place of an empty directory's parent.
		git := exec.Command("sh", "-c", "find . -mindepth 1 -type d -empty -delete; git apply --allow-empty")
		git.Dir = dir
		git.Stdin = strings.NewReader(patch.String())
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s\n%s", err, output, &patch)
		}
		sameTrees(t, patch.String(), asGit(describe(t, dir)), asGit(describe(t, direct)))
	})
}

func TestAnApplyThatIsKilledAtAnyStepCanBeCompleted(t *testing.T) {
	const start = `mkdir -p gone/deep tofile/deep closed
		for f in edited renamed todir tool gone/deep/f tofile/deep/f closed/f; do echo $f >$f; done
		ln -s edited link; chmod 555 closed`
	const script = `echo more >>edited; mv renamed moved; rm -r gone tofile todir; echo x >tofile
		mkdir -p todir/sub; echo y >todir/sub/f; ln todir/sub/f twin
		chmod +x tool; ln -sfn tool link; mkfifo pipe; chmod u+w closed; echo z >closed/new; echo >>closed/f
		chmod u-w closed; echo s >secret; chmod 0 secret todir/sub
		git init -q --template= inner`
	want := describe(t, prepare(t, start, script))
	self, err := os.Executable()
	testhost.Must(t, err)
	for steps := 0; ; steps++ {
		dir := prepare(t, start)
		id := review(t, dir, script)
		victim := exec.Command(self)
		victim.Env = append(os.Environ(), fmt.Sprintf("%s=%d %s", killVariable, steps, id))
		output, killed := victim.CombinedOutput()
		if killed != nil && victim.ProcessState.Exited() {
			t.Fatalf("at step %d: %s", steps, output)
		}
		if err := applySet(id); err != nil && !strings.Contains(err.Error(), "there is no change set") {
			t.Fatalf("after step %d: %v", steps, err)
		}
		sameTrees(t, fmt.Sprint("after step ", steps), describe(t, dir), want)
		if _, err := os.Lstat(filepath.Join(hostfs.Current("/").StateDir().ChangeSets(), id)); err == nil {
			t.Fatalf("after step %d, the set is left", steps)
		}
		if killed == nil {
			if steps < 40 {
				t.Errorf("it has only %d steps", steps)
			}
			return
		}
	}
}

// The apply of release 0.1.0 was killed here: one file is in place, one waits, and a closed directory is open.
func TestAHalfAppliedSetOfTheFirstFormatIsCompleted(t *testing.T) {
	dir := prepare(t, "mkdir -m 755 closed; printf new >placed; chmod 644 placed")
	key := func(path string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(path)))[:16] }
	shell(t, dir, "printf n >closed/.cordon-0000abce-"+key(dir+"/closed/waiting"))
	text := strings.ReplaceAll(`{"version":1,"workspace":"@","began":"2026-01-02T03:04:05Z","roots":["@"],
		"walls":{"granted":["@"],"guarded":[],"pins":[],"unguarded":[]},"sealed":true,"entries":[
		{"path":"@","now":{"type":"dir","mode":448},"base":{"type":"dir","mode":448}},
		{"path":"@/closed","now":{"type":"dir","mode":365},"base":{"type":"dir","mode":365}},
		{"path":"@/closed/waiting","kind":"added","now":{"type":"file","mode":420,"size":3}},
		{"path":"@/gone","kind":"deleted","base":{"type":"file","mode":420,"stamp":"1 2 3"}},
		{"path":"@/placed","kind":"added","now":{"type":"file","mode":420,"size":3}}],
		"applying":{"paths":["@/closed/waiting","@/gone","@/placed"],"closed":[{"path":"@/closed","mode":365}]}}`,
		"@", dir)
	upper := filepath.Join(setDir("0000abce"), "layers", key(dir), "upper")
	testhost.Must(t, os.MkdirAll(upper+"/closed", 0o700))
	testhost.Must(t, os.WriteFile(setDir("0000abce")+"/set.json", []byte(text), 0o600))
	shell(t, upper, "printf new >placed; printf new >closed/waiting")
	testhost.Must(t, applySet("0000abce"))
	sameTrees(t, "applied", describe(t, dir), map[string]string{
		".": `drwx------ ""`, "closed": `dr-xr-xr-x ""`,
		"closed/waiting": `-rw-r--r-- "new"`, "placed": `-rw-r--r-- "new"`,
	})
}

// This is how the first format is on disk. Every later release must apply it.
func TestASetOfTheFirstFormatIsApplied(t *testing.T) {
	dir, stateDir := prepare(t, "mkdir old"), hostfs.Current("/").StateDir()
	set := filepath.Join(stateDir.ChangeSets(), "0000abcd")
	digest := sha256.Sum256([]byte(dir))
	upper := filepath.Join(set, "layers", fmt.Sprintf("%x", digest[:8]), "upper")
	text := strings.ReplaceAll(`{"version":1,"workspace":"@","began":"2026-01-02T03:04:05Z","roots":["@"],
		"walls":{"granted":["@"],"guarded":[],"pins":[],"unguarded":[]},"sealed":true,"entries":[
		{"path":"@","now":{"type":"dir","mode":448},"base":{"type":"dir","mode":448}},
		{"path":"@/caf%E9","kind":"added","now":{"type":"file","mode":493,"size":3}},
		{"path":"@/old","kind":"deleted","base":{"type":"dir","mode":493}}]}`, "@", dir)
	testhost.Must(t, errors.Join(os.MkdirAll(upper, 0o700), os.WriteFile(upper+"/caf\xe9", []byte("new"), 0o600),
		os.WriteFile(set+"/set.json", []byte(text), 0o600)))
	testhost.Must(t, applySet("0000abcd"))
	sameTrees(t, "applied", describe(t, dir), map[string]string{".": `drwx------ ""`, "caf\xe9": `-rwxr-xr-x "new"`})
}
