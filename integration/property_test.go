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
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon-sandbox/cordon/internal/explain"
)

// The tree that rules are drawn on, from the home folder. Each folder holds a file f.
var (
	propertyFolders = strings.Fields("project project/a project/a/b project/a/b/c project/d project/.vscode project/.git project/.git/hooks " +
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
	top := newPlace(t)
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		must(t, checks.Value.Set("60"))
	}
	rapid.Check(t, func(r *rapid.T) {
		p := top
		p.home = newDir(t)
		p.workspace = filepath.Join(p.home, "project")
		var files []string
		for _, dir := range propertyFolders {
			files = append(files, filepath.Join(p.home, dir, "f"))
			must(t, errors.Join(os.Mkdir(filepath.Join(p.home, dir), 0o755), os.WriteFile(files[len(files)-1], []byte("host\n"), 0o644)))
		}
		existing := len(files)
		for _, dir := range propertyAbsent {
			files = append(files, filepath.Join(p.home, dir, "f"))
		}
		flags := drawRules(r)

		var explained explain.Explanation
		text, err := p.command("cordon", slices.Concat([]string{"explain", "--json"}, flags, files)...).Output()
		output, runErr := p.command("cordon", slices.Concat(flags, []string{"--quiet", "--", "sh", "-c", verdicts, "sh"}, files)...).CombinedOutput()
		if refusal, ok := errors.AsType[*exec.ExitError](err); ok && string(refusal.Stderr) == string(output) {
			r.Skip("both refuse these rules")
		}
		if err = errors.Join(err, runErr, json.Unmarshal(text, &explained)); err != nil {
			r.Fatalf("%v: %v: %s", flags, err, output)
		}
		for i, got := range strings.Fields(string(output)) {
			want := map[string]string{"deny": "--", "read": "r-", "cow": "rw", "cache": "rw", "write": "rw"}[explained.Paths[i].Access]
			if i >= existing {
				want = "-" + want[1:]
			}
			content, _ := os.ReadFile(files[i]) // it may never have been made
			if landed := strings.Contains(string(content), "written"); got != want || landed != (explained.Paths[i].Access == "write") {
				r.Fatalf("%v: the kernel says %s and the write landed: %v, but explain says %+v", flags, got, landed, explained.Paths[i])
			}
		}
		if strings.Count(string(output), "\n") != len(files) {
			r.Fatalf("%v: got %q", flags, output)
		}
	})
}

func drawRules(r *rapid.T) []string {
	flags := []string{"--preset", rapid.SampledFrom([]string{"workspace", "workspace", "read-only", "strict"}).Draw(r, "preset")}
	for range rapid.IntRange(0, 6).Draw(r, "rules") {
		flag := rapid.SampledFrom([]string{"--write", "--read", "--deny", "--cow", "--cache"}).Draw(r, "flag")
		targets := []string{"~"}
		for _, dir := range propertyFolders {
			if targets = append(targets, "~/"+dir); flag != "--cache" {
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
