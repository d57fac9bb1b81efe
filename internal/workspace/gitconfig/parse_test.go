package gitconfig

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func gitCommand(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("this host has no git")
	}
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	return cmd
}

// withGit runs `git config` on a file that holds text, and returns its output and the file's new text.
func withGit(t *testing.T, dir, text string, args ...string) (output, written string, err error) {
	t.Helper()
	path := filepath.Join(dir, "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := gitCommand(t, dir, append([]string{"config", "--file", path}, args...)...).Output()
	data, _ := os.ReadFile(path)
	return string(out), string(data), err
}

func list(settings []Setting) string {
	var out strings.Builder
	for _, s := range settings {
		out.WriteString(string(s.Key))
		if !s.IsBare {
			out.WriteString("\n" + s.Value)
		}
		out.WriteByte(0)
	}
	return out.String()
}

func compareWithGit(t *testing.T, dir, text string) (isValid bool) {
	t.Helper()
	want, _, gitErr := withGit(t, dir, text, "--list", "-z")
	settings, err := Parse(text)
	// Git before 2.45 makes a space of each blank between words.
	spaces := strings.NewReplacer("\t", " ", "\r", " ")
	if (err == nil) != (gitErr == nil) || err == nil && spaces.Replace(list(settings)) != spaces.Replace(want) {
		t.Fatalf("%q gives %q, %v; git gives %q, %v", text, list(settings), err, want, gitErr)
	}
	return err == nil
}

var oddFiles = []string{
	"", "\ufeff[Core] A = b ; c\r\n", "\xef\xbb[a]", "[a.B]c\n[a.B \"C\"]d=\n", "[a][b]c=1", "x=1\n[ \"s\"]y",
	"[a \"\"]b", "[a]b = c\\", "[a]b = c \\\n", "[a]b=\" x \" \"\" \n", "[a]b ;c", "[a]b\r=1", "[a]b=1\x002\nc=3",
	"[core \"pager\x00\"]x=less", "[a \"b\\\n\"]", "[a \"b\" ]", "[a]b=\\x", "[a]b=\"c\nd\"", "[]", "[a]\n1=2", "\x00",
	"[a]b=1 # c\\\nd=2", "[a]\vb=1", "[a]b=\r\r\n", "[a\r\n\"b\"]", "[a]\r\rb=\"\\\r\n\"",
}

func randomFile(random *rand.Rand) string {
	pieces := []string{
		"[a]", "[A.b]", `[a "B.\"c"]`, "\n", "\n", "\r\n", "\n\tk = ", "\nK-2=", "\nbare\n", "v", "w", " ", "\t",
		`" x;"`, "#", ";", "\\\n", `\n`, `\\`, `\"`, "=", "\n[b]\n",
	}
	rare := []string{"\x00", "\r", `"`, `\`, "[", "]", "\ufeff", "\xff", "\f"}
	var text strings.Builder
	text.WriteString("[a]k=")
	for range random.IntN(14) {
		from := pieces
		if random.IntN(10) == 0 {
			from = rare
		}
		text.WriteString(from[random.IntN(len(from))])
	}
	return text.String()
}

func TestFilesAreReadAsGitReadsThem(t *testing.T) {
	dir, random, valid := t.TempDir(), rand.New(rand.NewPCG(1, 2)), 0
	for _, text := range oddFiles {
		compareWithGit(t, dir, text)
	}
	for range 300 {
		if compareWithGit(t, dir, randomFile(random)) {
			valid++
		}
	}
	if valid < 100 || valid > 280 {
		t.Errorf("%d of 300 files were valid, so one side is hardly tested", valid)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range oddFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { compareWithGit(t, t.TempDir(), text) })
}
