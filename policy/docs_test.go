package policy

import (
	"regexp"
	"testing"
	"time"
)

const docsPage = "../docs/policy.md"

func TestDocsExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(read(t, docsPage), -1)
	if len(examples) != 2 {
		t.Fatalf("found %d examples, want 2", len(examples))
	}
	p, err := Load(write(t, examples[0][1]))
	equal(t, err, nil)
	equal(t, p, Policy{
		Preset: PresetWorkspace,
		Files:  Files{Write: []string{"../shared-lib"}, Deny: []string{"**/.env*"}},
		Net:    Net{AllowHosts: []Host{"registry.example.com"}},
		Env:    Env{Set: map[string]string{"CI": "true"}, Pass: []string{"NPM_TOKEN"}},
		Limits: Limits{Timeout: Duration(10 * time.Minute), Memory: 2 << 30},
	})
	file, err := LoadUser(write(t, examples[1][1]))
	equal(t, err, nil)
	equal(t, file, UserFile{
		Policy: Policy{Files: Files{Deny: []string{"~/Documents"}}},
		Workspaces: map[string]Policy{"~/src/app": {Preset: PresetStrict,
			Files: Files{Write: []string{"~/src/shared-lib"}}}},
	})
}
