//go:build unix

package glob

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWalk(t *testing.T) {
	top := t.TempDir()
	for name := range strings.FieldsSeq(".env a/.env.local a/b/.env a/b/key.pem a/env .envs/x/.env keys/1 keys/2/3 c/a/b/z [x]") {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(top, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("a", top+"/link"); err != nil {
		t.Fatal(err)
	}
	cases := [][2]string{
		{"**/.env*", ".env .envs a/.env.local a/b/.env"},
		{"*/.env*", "a/.env.local"},
		{"a/**/*.{pem,key}", "a/b/key.pem"},
		{"**/a/**/[kz]*", "a/b/key.pem c/a/b/z"},
		{"**/**/b", "a/b c/a/b"},
		{"keys/**", "keys"},
		{"keys/*", "keys"},
		{"k?ys/**/*", "keys"},
		{`\[x\]`, "[x]"},
		{"absent/*.x", ""},
	}
	var patterns []Pattern
	for _, c := range cases {
		pattern, err := Parse(top, c[0])
		if err != nil {
			t.Fatal(err)
		}
		pattern.Base = filepath.Clean(pattern.Base)
		patterns = append(patterns, pattern)
	}
	var listed []string
	got := make([][]string, len(cases))
	for _, match := range Walk(patterns, func(dir string) bool { listed = append(listed, dir); return false }) {
		got[match.Pattern] = append(got[match.Pattern], strings.TrimPrefix(match.Path, top+"/"))
	}
	for i, c := range cases {
		if slices.Sort(got[i]); strings.Join(got[i], " ") != c[1] {
			t.Errorf("%s matches %q, want %s", c[0], got[i], c[1])
		}
	}
	if slices.Sort(listed); len(slices.Compact(slices.Clone(listed))) != len(listed) {
		t.Errorf("a folder was listed twice: %v", listed)
	}
}

func TestABadPatternIsAnError(t *testing.T) {
	for _, text := range []string{"a[", "{a/b,c}", "*/../x"} {
		if _, err := Parse("/", text); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}
