package script

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func isHarmless(args ...string) bool {
	commands, certain := Plain(args)
	return certain && !slices.ContainsFunc(commands, func(c Command) bool { return !c.Harmless() })
}

var harmless = []string{
	"ls -l", "git status && cat file | wc -l", "grep -rn 'a b' .", `cat "a b" c\ d ~/e *.go`, "ls\npwd # rm x",
	"cd sub; ls || true", "ls 2>/dev/null 2>&1",
	"! grep -q x f", "find . -name '*.go' -type f", "rg -n --pre-glob x y", "sed -n 1,20p f", "sed -n 3p",
	"sort -rn f | uniq -c", "uniq -c f", "base64 -d f",
	"git --no-pager log --oneline -5", "git diff --stat HEAD~1", "git branch -a", "git show HEAD:f",
}

var doubtful = []string{
	"", "rm f", "ls; rm f", "ls\nrm f", "ls | tee f", "./ls", "/bin/ls", "l?", "PATH=. ls", "A=1", "export A", "ls &",
	"(ls)", "{ ls; }", "ls() { rm f; }; ls",
	"ls $(rm f)", "ls `rm f`", `ls "$(rm f)"`, "cat <(rm f)", "ls $A", "ls ${A:=x}", "echo $((A=1))", `echo $'\x41'`,
	"if true; then ls; fi", "for a in b; do ls; done",
	"cat a >b", "cat a >>b", "cat a >&b", "cat a &>b", "cat <a", "cat a 3>/dev/null", "ls {A}>/dev/null",
	"cat <<E\n$(rm f)\nE", "ls >/dev/null$A", "ls '",
	"ls \\\r\nrm f", "ls # \\\nrm f", "time rm f", "env rm f", "xargs rm", "eval ls", "printf -v PATH .",
	"test -v 'a[$(rm f)]'", "sh -c ls",
	"find . -delete", `find . -de"le"te`, `find . -de\lete`, "find . -exec rm {} +", "find . -fprint f", "find *",
	"find . -{delete,print}",
	"rg --pre rm x", "rg --pre=rm x", "rg -nz x", "rg --hostname-bin=rm x", "sort -o f", "sort -rof", "sort --out=f",
	"sort --compress=rm",
	"uniq a b", "uniq - b", "uniq -- -a -b", "uniq a -c b", "base64 -o f", "base64 --output=f", "sed -i s/a/b/ f",
	"sed -n 1wf", "sed -n 1p -i", "sed -n '1e rm f;p'",
	"git", "git push", "git -c core.pager=rm log", "git -C .. status", "git log --output=f", "git diff --outp f",
	"git diff --ext-diff", "git show --textconv",
	"git log --help", "git branch new", "git branch -D old", "git --exec-path=. status", "git log --git-dir=x",
}

func TestHarmlessScripts(t *testing.T) {
	for _, text := range slices.Concat(harmless, doubtful) {
		if got := isHarmless("bash", "-lc", text); got != slices.Contains(harmless, text) {
			t.Errorf("%q: got %v", text, got)
		}
	}
	for command, want := range map[string]bool{
		"ls|$(rm f)":                            true,
		"/bin/sh|-c|ls":                         true,
		"zsh|-lc|ls":                            true,
		"./bash|-c|ls":                          false,
		"bash|-c|ls|extra":                      false,
		"bash|-ic|ls":                           false,
		"fish|-c|ls":                            false,
		"sh|-c|" + strings.Repeat("(", maxSize): false,
		"sh|-c|" + strings.Repeat("ls;", maxSize): false,
	} {
		if got := isHarmless(strings.Split(command, "|")...); got != want {
			t.Errorf("%.40q: got %v", command, got)
		}
	}
}

func TestWordsAreThoseOfARealShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("this host lacks sh")
	}
	const text = `printf '[%s]' a\ b "c\d\"\$\\" 'e\'f"g" \'h '' i#j`
	commands, certain := Plain([]string{"sh", "-c", text})
	output, err := exec.Command("sh", "-c", text).Output()
	if !certain || err != nil || "["+strings.Join(commands[0].Args[2:], "][")+"]" != string(output) {
		t.Errorf("got %q; sh says %s, %v", commands[0].Args, output, err)
	}
}

func TestMentions(t *testing.T) {
	for text, want := range map[string]bool{
		"rm x":                    true,
		"ls && /bin/rm x":         true,
		`\rm x`:                   true,
		"echo $(rm $x)":           true,
		"if a; then b | rm; fi":   true,
		"sudo -u me env A=1 rm x": true,
		"A=1 rm x >y":             true,
		"find . -exec rm {} +":    true,
		`bash -ec 'sh -c "rm x"'`: true,
		"eval 'rm x'":             true,
		"nice sh -c 'rm x'":       true,
		"rm x\nif":                true,
		"bash -c -- 'rm x'":       true,
		"$'rm' x":                 true,
		"ls\nif":                  false,
		"echo rm":                 false,
		"git rm x":                false,
		"rmdir x":                 false,
		"cat <<E\nrm x\nE":        false,
		"$tool x":                 false,
	} {
		got := Mentions([]string{"sh", "-c", text}, func(args []string) bool { return args[0] == "rm" })
		if got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestWaysToCallForAPatch(t *testing.T) {
	body := "*** Begin Patch\n+$HOME `x` \\\n*** End Patch"
	large := body + strings.Repeat("\n+x", maxSize)
	for text, want := range map[string]*PatchCall{
		"apply_patch <<'EOF'\n" + body + "\nEOF":                 {Text: body},
		"\napplypatch <<END\n" + body + "\nEND\n":                {Text: body},
		"cd 'a b' && apply_patch <<\"EOF\"\n" + body + "\nEOF\n": {Text: body, Dir: "a b"},
		"apply_patch <<'EOF'\n" + large + "\nEOF":                {Text: large},
		"cd a && apply_patch '" + body + "'":                     {Text: body, Dir: "a"},
		"ls; apply_patch <<'EOF'\n" + body + "\nEOF":             nil,
		"apply_patch <<'EOF' && ls\n" + body + "\nEOF":           nil,
		"apply_patch <<'EOF' >f\n" + body + "\nEOF":              nil,
		"apply_patch <<'EOF'\n" + body + "\nEOF\nls":             nil,
		"apply_patch <<'EOF'\n" + body + "\nEOF\nrm f\nEOF":      nil,
		"cd $A && apply_patch <<'EOF'\n" + body + "\nEOF":        nil,
		"cd a b && apply_patch <<'EOF'\n" + body + "\nEOF":       nil,
		"cd a || apply_patch <<'EOF'\n" + body + "\nEOF":         nil,
		"cat <<'EOF'\n" + body + "\nEOF":                         nil,
	} {
		got, isPatch, err := Patch([]string{"bash", "-lc", text})
		if err != nil || isPatch != (want != nil) || isPatch && got != *want {
			t.Errorf("%.60q: got %.60v, %v", text, got, err)
		}
	}
	for _, args := range [][]string{{"apply_patch"}, {"apply_patch", body, "x"}, {body}, {"sh", "-c", body}} {
		if _, _, err := Patch(args); err == nil {
			t.Errorf("%q is not refused", args)
		}
	}
}

func FuzzScript(f *testing.F) {
	for _, text := range slices.Concat(harmless, doubtful) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		args := []string{"sh", "-c", text}
		_, isPatch, _ := Patch(args)
		commands, _ := Plain(args)
		other := Mentions(args, func(args []string) bool {
			return args[0] != "sh" && !slices.Contains(readOnlyPrograms, args[0]) && argumentChecks[args[0]] == nil
		})
		finds := slices.ContainsFunc(commands, func(c Command) bool { return slices.Contains(c.Args, "find") })
		if isHarmless(args...) && (isPatch || other && !finds) {
			t.Errorf("%q is harmless, yet runs something else", text)
		}
	})
}

func TestLast(t *testing.T) {
	for text, want := range map[string]string{
		"cd a": "cd", "ls; mkdir a && cd \"$x\" # note\n": "cd", "ls || cd a": "cd", "cd a && make": "make",
		"ls | cd a": "", "cd a &": "", "(cd a)": "", "a=b": "", "": "", "cd 'a": "",
	} {
		if got, found := Last(text); found != (want != "") || found && got.Args[0] != want {
			t.Errorf("%q: got %q, want %q", text, got.Args, want)
		}
	}
}
