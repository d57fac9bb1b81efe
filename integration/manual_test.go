//go:build linux

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manualsHome furnishes the home directory that the manual's examples stand in.
const manualsHome = `mkdir -p src ../.local/bin; git init -q; touch ../.bashrc ../.netrc src/main.go
	printf '#!/bin/bash\n\necho >~/.local/bin/tool\n' >install.sh
	printf '#!/bin/sh\necho >src/main.go; echo >src/new.go\n' >codemod
	chmod +x install.sh codemod
	mkdir -p .git/hooks`

// TestTheManualsExamples types in each console block, in which "…" stands for anything.
func TestTheManualsExamples(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md") // the pattern is well-formed
	if len(pages) == 0 {
		t.Skip("needs the source, which only the first pass has")
	}
	count := 0
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			count++
			t.Run(filepath.Base(page), func(t *testing.T) { newPlace(t).replay(block[1]) })
		}
	}
	if count < 4 {
		t.Errorf("found only %d examples", count)
	}
}

func (p place) replay(transcript string) {
	p.host(manualsHome)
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
