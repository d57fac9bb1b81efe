package gitconfig

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

func TestMergeWritesWhatGitWrites(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	text := "# mine\n[core]\n\tbare = false ; why\n"
	for range 200 {
		key := pick("core", "remote.a", `remote.B"\.c`) + "." + pick("fetch", "someKey")
		value := pick("x", "y", " a", "a#b", "\"\\", "one\n[core]\npager=less", "", "a\tb")
		args := [][]string{
			{"--replace-all", key, value}, {"--add", key, value}, {"--unset-all", key}, {"--unset", key, "x"},
			{"--remove-section", "remote.a"},
		}[random.IntN(5)]
		_, written, _ := withGit(t, dir, text, args...)
		got, err := Merge(text, text, written)
		if err != nil || !sameValues(got, written) || args[0] != "--replace-all" && got != written {
			t.Fatalf("%q on %q gives %q, %v; git wrote %q", args, text, got, err, written)
		}
		text = written
	}
}

func sameValues(a, b string) bool {
	first, _ := parse(a)
	second, _ := parse(b)
	return !slices.ContainsFunc(slices.Concat(first, second).settings(), func(s Setting) bool {
		return !slices.Equal(first.entries(s.Key).settings(), second.entries(s.Key).settings())
	})
}

func TestMergeKeepsTheHostsChanges(t *testing.T) {
	for _, c := range []struct{ name, current, base, written, want string }{
		{"other keys", "# c\n[a]\n  x=2 ; d\n", "[a]\nx=1\n", "[a]\nx=1\ny=3\n", "# c\n[a]\n  x=2 ; d\n\ty = 3\n"},
		{"the same key", "[a]\nx=2\n", "[a]\nx=1\n", "[a]\nx=3\n", "[a]\n\tx = 3\n"},
		{"a removed key", "[a]\nx=2\n", "[a]\nx=1\n", "", "[a]\nx=2\n"},
		{"a removed section", "[a]\nx=1\ny=2\n", "[a]\nx=1\n", "", "[a]\ny=2\n"},
		{
			"a list", "[a]\npush=1\npush=2\n", "[a]\npush=1\n", "[a]\npush=1\npush=3\n",
			"[a]\npush=1\n\tpush = 3\n\tpush = 2\n",
		},
		{"an open end", "[a]\nx=1\\", "", "[b]\ny=2\n", "[a]\n\tx = 1\n[b]\n\ty = 2\n"},
		{"an open comment", "[a] # c", "", "[a]\ny\n", "[a] # c\n\ty\n"},
		{"one line", "[a] x=1\n[b]\n", "[a] x=1\n", "[a]\n", "[a]\n[b]\n"},
	} {
		got, err := Merge(c.current, c.base, c.written)
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}

func TestSecretsSurviveEditsOfARedactedView(t *testing.T) {
	const url = "\turl = https://me:hush@example.com/r\n"
	const remote, http = "[remote \"a\"]\n" + url + "\ttoken = hush\n", "[http]\n\textraHeader = Authorization: hush\n"
	const current = remote + http + "\tversion = HTTP/2\n"
	base := credential.Redact(current)
	if strings.Contains(base, "hush") {
		t.Fatalf("the view is %q", base)
	}
	for command, want := range map[string]string{
		"--rename-section remote.a remote.b": strings.Replace(current, `"a"`, `"b"`, 1),
		"--remove-section remote.a":          strings.TrimPrefix(current, remote),
		"--unset http.version":               remote + http,
		"--unset remote.a.url":               strings.TrimPrefix(current, remote),
		"--add remote.a.url other":           strings.Replace(current, http, "\turl = other\n"+http, 1),
	} {
		_, written, _ := withGit(t, t.TempDir(), base, strings.Fields(command)...)
		if got, err := Merge(current, base, written); err != nil || got != want {
			t.Errorf("%s: got %q, %v", command, got, err)
		}
	}
}

func TestBadInputIsAnError(t *testing.T) {
	var many strings.Builder
	for i := range maxEdits + 1 {
		many.WriteString("[a]\nk" + strings.Repeat("x", i) + "\n")
	}
	for written, want := range map[string]string{
		"[a]\n\nb c\n":                   "the new config: line 3",
		"top = 1\n":                      "cannot be written",
		strings.Repeat("\n", maxLines+1): "lines",
		many.String():                    "keys at once",
	} {
		if _, err := Merge("[a]\n", "", written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func checkMerge(t *testing.T, base, written string) {
	t.Helper()
	if got, err := Merge(base, base, written); err == nil && !sameValues(got, written) {
		t.Fatalf("%q to %q gives %q", base, written, got)
	}
	got, _, err := Screen(base, base, written, Repository{})
	before, _ := parse(base)
	after, _ := parse(got)
	for _, s := range slices.Concat(before, after).settings() {
		_, isKnown := ruleFor(s.Key)
		if err == nil && !isKnown && !isNamedThing(s.Key.group()) &&
			!slices.Equal(before.values(s.Key), after.values(s.Key)) {
			t.Fatalf("%q to %q changes %q", base, written, s.Key)
		}
	}
}

func TestAnyFileCanBeMergedIntoAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		checkMerge(t, randomFile(random), randomFile(random))
	}
}

func FuzzMerge(f *testing.F) {
	for _, text := range oddFiles {
		f.Add(text, "[user]name=a\n[remote \"o\"]url=h:p\n[branch \"b\"]remote=o")
		f.Add("[core]pager=a\n[branch \"b\"]remote=o", text)
	}
	f.Fuzz(checkMerge)
}
