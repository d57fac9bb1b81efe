//go:build unix

package glob

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func newTree(t testing.TB) (top string) {
	top = t.TempDir()
	const files = ".env a/.env.local a/b/.env a/b/key.pem a/env .envs/x/.env keys/1 keys/2/3 c/a/b/z [x] " +
		"app/[id]/page app/i/page app/[[...all]]/page app/{{name}}/[id].ts"
	for name := range strings.FieldsSeq(files) {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(top, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func TestWalk(t *testing.T) {
	top := newTree(t)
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
		{"app/[id]/**", "app/[id] app/i"},
		{"**/[[...all]]/p*", "app/[[...all]]/page"},
		{"app/{{name}}/[id].{ts,tsx}", "app/{{name}}/[id].ts"},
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
		slices.Sort(got[i])
		if strings.Join(got[i], " ") != c[1] {
			t.Errorf("%s matches %q, want %s", c[0], got[i], c[1])
		}
	}
	slices.Sort(listed)
	if len(slices.Compact(slices.Clone(listed))) != len(listed) {
		t.Errorf("a folder was listed twice: %v", listed)
	}
}

func TestABadPatternIsAnError(t *testing.T) {
	for _, text := range []string{"a[", "{a/b,c}", "*/../x", strings.Repeat("{a,}", 40), strings.Repeat("*/", 3000)} {
		if _, err := Parse("/", text); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

// FuzzWalk compares the walk with a test of each path by itself.
func FuzzWalk(f *testing.F) {
	top := newTree(f)
	for _, seed := range []string{"**/.env*", "**/a/**/**/[kz]*", "*/{b,2}/?*", `**/\[x]`, "**/*{m,v}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pattern, err := Parse(top, text)
		if err != nil || pattern.Base != top || len(pattern.segments) == 0 || len(pattern.segments) > 12 {
			return
		}
		var got, want []string
		for _, match := range Walk([]Pattern{pattern}, func(string) bool { return false }) {
			got = append(got, match.Path)
		}
		err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if path == top || !matches(pattern.segments, strings.Split(path[len(top)+1:], "/")) {
				return err
			}
			want = append(want, path)
			if entry.IsDir() {
				return filepath.SkipDir
			}
			return nil
		})
		slices.Sort(got)
		if slices.Sort(want); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q matches %q, want %q: %v", text, got, want, err)
		}
	})
}

func matches(segments []segment, names []string) bool {
	switch {
	case len(segments) == 0 || len(names) == 0:
		return len(segments) == len(names)
	case segments[0].text == "**":
		return matches(segments[1:], names) || matches(segments, names[1:])
	default:
		return doublestar.MatchUnvalidated(segments[0].text, names[0]) && matches(segments[1:], names[1:])
	}
}
