//go:build linux

package integration

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/inspect/explain"
)

// The tree that rules are drawn on, from the home directory. Each directory holds a file f.
var (
	propertyDirs = strings.Fields("project project/a project/a/b project/a/b/c project/d project/.vscode " +
		"project/.git project/.git/hooks " +
		"other other/e .ssh .cache .cache/g")
	propertyGlobs  = []string{"~/project/**/f", "~/*/a", "~/**/b/**", "~/other/*/f"}
	propertyAbsent = []string{"project/absent", "project/a/b/absent", "other/absent", ".cache/absent"}
)

// verdicts prints, for each file, whether the host's content can be read and
// whether a write succeeds.
const verdicts = `for f; do
	if grep -q host "$f"; then printf r; else printf -; fi
	if mkdir -p "${f%/*}" && echo written >>"$f"; then echo w; else echo -; fi
done 2>/dev/null`

func TestTheKernelAgreesWithExplain(t *testing.T) {
	agreeWithExplain(t, newPlace(t), "container")
}

// What the landlock backend announces as lacking is left out of the comparison.
func TestLandlockAgreesWithExplain(t *testing.T) {
	agreeWithExplain(t, newPlace(t).onLandlock(), "landlock")
}

// setChecks gives root and an ordinary user different cases, unless the command line asks for others.
var setChecks = sync.OnceValue(func() (err error) {
	for name, value := range map[string]int{"rapid.checks": 25, "rapid.seed": 1 + min(os.Geteuid(), 1)} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			err = errors.Join(err, f.Value.Set(strconv.Itoa(value)))
		}
	}
	return err
})

func agreeWithExplain(t *testing.T, top place, backend string) {
	t.Helper()
	must(t, setChecks())
	rapid.Check(t, func(r *rapid.T) {
		p := top
		p.home = newDir(t)
		p.workspace = filepath.Join(p.home, "project")
		var files []string
		for _, dir := range propertyDirs {
			files = append(files, filepath.Join(p.home, dir, "f"))
			must(t, errors.Join(os.Mkdir(filepath.Join(p.home, dir), 0o755),
				os.WriteFile(files[len(files)-1], []byte("host\n"), 0o644)))
		}
		existing := len(files)
		for _, dir := range propertyAbsent {
			files = append(files, filepath.Join(p.home, dir, "f"))
		}
		flags := append(drawRules(r), "--backend", backend)
		if backend == "landlock" {
			flags = append(flags, "--best-effort")
		}

		var explained explain.Explanation
		text, err := p.command("cordon", slices.Concat([]string{"explain", "--json"}, flags, files)...).Output()
		output, runErr := p.command("cordon",
			slices.Concat(flags, []string{"--quiet", "--", "sh", "-c", verdicts, "sh"}, files)...).Output()
		refusal, isRefused := errors.AsType[*exec.ExitError](err)
		failure, hasFailed := errors.AsType[*exec.ExitError](runErr)
		if isRefused && hasFailed && string(refusal.Stderr) == string(failure.Stderr) {
			r.Skip("both refuse these rules")
		}
		if err = errors.Join(err, runErr, json.Unmarshal(text, &explained)); err != nil {
			r.Fatalf("%v: %v: %s", flags, err, output)
		}
		for i, got := range strings.Fields(string(output)) {
			permissions := map[string]string{"deny": "--", "read": "r-", "cow": "rw", "cache": "rw", "write": "rw"}
			want := permissions[explained.Paths[i].Access]
			rule := explained.Paths[i].Rule
			if backend == "landlock" && (rule.Access == "cow" || rule.Access == "cache") {
				want = "r-"
			}
			if strings.HasPrefix(explained.Paths[i].Caveat, "a write succeeds") {
				want = "rw"
			}
			if isAnnounced(explained, i) {
				continue
			}
			if i >= existing {
				want = "-" + want[1:]
			}
			content, _ := os.ReadFile(files[i]) // it may never have been made
			landed := strings.Contains(string(content), "written")
			if got != want || !landsAsExplained(files[i], landed, explained.Paths[i].Access == "write") {
				r.Fatalf("%v: the kernel says %s and the write landed: %v, but explain says %+v", flags, got, landed,
					explained.Paths[i])
			}
		}
		if strings.Count(string(output), "\n") != len(files) {
			r.Fatalf("%v: got %q", flags, output)
		}
	})
}

// landsAsExplained allows for a hook that may be written, and is still held when the run ends.
func landsAsExplained(path string, landed, isWritable bool) bool {
	isHeld := strings.Contains(path, "/.git/hooks/") || strings.Contains(path, "/.vscode/")
	return landed == isWritable || isWritable && isHeld
}

// isAnnounced reports whether the rule for an answer is among the unenforced, or
// is a default cache in a writable directory, which a variable moves.
func isAnnounced(e explain.Explanation, answer int) bool {
	rule := e.Paths[answer].Rule
	inWritable := slices.ContainsFunc(e.Rules, func(outer explain.Rule) bool {
		return outer.Access == "write" && paths.Within(rule.Path, outer.Path)
	})
	return e.Backend == "landlock" && inWritable && (rule.Access == "cache" && rule.Origin == "default" ||
		slices.ContainsFunc(e.Unenforced, func(line string) bool { return strings.HasPrefix(line, rule.Path+" (") }))
}

func drawRules(r *rapid.T) []string {
	preset := rapid.SampledFrom([]string{"workspace", "workspace", "read-only", "strict"}).Draw(r, "preset")
	flags := []string{"--preset", preset}
	for range rapid.IntRange(0, 6).Draw(r, "rules") {
		flag := rapid.SampledFrom([]string{"--write", "--read", "--deny", "--cow", "--cache"}).Draw(r, "flag")
		targets := []string{"~"}
		for _, dir := range propertyDirs {
			targets = append(targets, "~/"+dir)
			if flag != "--cache" {
				targets = append(targets, "~/"+dir+"/f")
			}
		}
		if flag == "--read" || flag == "--deny" {
			targets = append(targets, propertyGlobs...)
			for _, dir := range propertyAbsent {
				targets = append(targets, "~/"+dir)
			}
		}
		flags = append(flags, flag, rapid.SampledFrom(targets).Draw(r, "path"))
	}
	return flags
}
