//go:build linux

package integration

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/specs"
)

// manualsHome furnishes the home directory that the manual's examples stand in.
const manualsHome = `mkdir -p src ../.local/bin; git init -q; touch ../.bashrc ../.netrc src/main.go
	printf '#!/bin/bash\n\necho >~/.local/bin/tool\n' >install.sh
	printf '#!/bin/sh\necho >src/main.go; echo >src/new.go\n' >codemod
	chmod +x install.sh codemod
	mkdir -p .git/hooks ../lib ../shared-lib ../stubs ../.config/cordon/agents; cp .git/HEAD ../lib`

// manualsPrograms stand in for those that the manual's command lines start, and do nothing.
// The other rigs run the real ones.
const manualsPrograms = `for name in npm pip pytest python3 go cargo mvn make gdb psql gh curl claude codex gemini; do
		printf '#!/bin/sh\n' >../stubs/$name; chmod +x ../stubs/$name
	done
	for name in sync fetch setup.sh crawl; do cp ../stubs/npm $name; done
	printf '#!/bin/sh\n[ "$1" = push ] || exec %s "$@"\n' "$(command -v git)" >../stubs/git; chmod +x ../stubs/git
	ln -s "$(command -v cordon)" ../stubs/cordon-shell`

// manualsPages returns the text of each page that is written by hand, by its path.
func manualsPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../docs/*.md") // the pattern is well-formed
	if len(paths) == 0 {
		t.Skip("needs the source, which only the first pass has")
	}
	pages := map[string]string{}
	for _, path := range append(paths, "../README.md", "../CONTRIBUTING.md", "../CHANGELOG.md") {
		text, err := os.ReadFile(path)
		must(t, err)
		pages[path] = string(text)
	}
	return pages
}

// TestTheManualsExamples runs each block by its language. scripts/test-sdk runs those in Python and TypeScript.
func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	runners := map[string]func(place, string){
		"console": place.replay, "sh": place.runLines, "toml": place.loadPolicy, "json": place.checkLandlock,
		"go": place.checkGo,
	}
	count := 0
	for path, text := range manualsPages(t) {
		for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if run := runners[block[1]]; run != nil {
				count++
				t.Run(filepath.Base(path), func(t *testing.T) {
					p := newPlace(t)
					p.host(manualsHome)
					run(p, block[2])
				})
			}
		}
	}
	if count < 30 {
		t.Errorf("found only %d examples", count)
	}
}

// replay types in a transcript, in which "…" stands for anything.
func (p place) replay(transcript string) {
	asShown := strings.NewReplacer(p.home, "/home/me", binDir, "/usr/local/bin")
	changeID := regexp.MustCompile(`\b[0-9a-f]{8}\b`)
	for _, step := range strings.Split("\n"+strings.TrimSuffix(transcript, "\n"), "\n$ ")[1:] {
		typed, want, _ := strings.Cut(step, "\n")
		if regexp.MustCompile(`--net|--allow-host|--forward|--publish|--agent|cordon up`).MatchString(typed) {
			p.t.Fatalf("%s would reach out of the test, or outlast it; show it in a sh block", typed)
		}
		// A failure shows in the output.
		output, _ := p.command("sh", "-c", strings.ReplaceAll(typed, "/home/me", p.home)).CombinedOutput()
		got := changeID.ReplaceAllString(asShown.Replace(strings.TrimSuffix(string(output), "\n")), "ID")
		pattern := strings.ReplaceAll(regexp.QuoteMeta(changeID.ReplaceAllString(want, "ID")), "…", ".*")
		if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(got) {
			p.t.Errorf("$ %s\n%s\nThe manual has:\n%s", typed, got, want)
		}
	}
}

// runLines runs the lines that start cordon, each of which must succeed. The rigs for installing cover the others.
func (p place) runLines(block string) {
	p.host(manualsPrograms)
	script := `export PATH=$HOME/stubs:$PATH KEY=0123456789 API_TOKEN=0123456789 GH_TOKEN=0123456789
		trap 'for name in $(cordon status --json | jq -r ".[].name"); do cordon down $name; done' EXIT` + "\n"
	for line := range strings.Lines(block) {
		if strings.HasPrefix(line, "cordon") {
			// A test takes no fixed port of the host's.
			script += strings.Replace(line, "--publish 5173", "--publish 0:5173", 1)
		}
	}
	if output, err := p.command("sh", "-exc", script).CombinedOutput(); err != nil {
		p.t.Errorf("%v: %s", err, output)
	}
}

// loadPolicy takes a block for the user's own policy, or for an agent's profile.
func (p place) loadPolicy(block string) {
	file, args := "policy.toml", []string{"explain"}
	if strings.Contains(block, "[program]") {
		file, args = "agents/mine.toml", []string{"explain", "--agent", "mine"}
	}
	must(p.t, os.WriteFile(filepath.Join(p.home, ".config/cordon", file), []byte(block), 0o644))
	if output, err := p.command("cordon", args...).CombinedOutput(); err != nil {
		p.t.Errorf("%v: %s", err, output)
	}
}

func (p place) checkLandlock(block string) {
	annotations := map[string]string{specs.AnnotationPrefix + "landlock": block}
	if layers, _, err := specs.Layers(landlock.ABIUnixPaths, annotations); err != nil || len(layers) != 1 {
		p.t.Errorf("got %v, %v", layers, err)
	}
}

// checkGo finds a block in the examples that package sandbox compiles.
func (p place) checkGo(block string) {
	examples, err := os.ReadFile("../sandbox/example_test.go")
	if err != nil || !strings.Contains(strings.ReplaceAll(string(examples), "\t", ""), block) {
		p.t.Errorf("package sandbox has no example with %s (%v)", block, err)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for path, text := range manualsPages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			_, err := os.Stat(target)
			content, _ := os.ReadFile(target) // A folder has no headings.
			found := link[2] == ""
			for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(content), -1) {
				anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
				found = found || anchor == link[2]
			}
			if err != nil || !found || strings.HasSuffix(target, ".go") {
				t.Errorf("%s: %s leads to no part of the manual", path, link[0])
			}
		}
	}
}
