//go:build unix

package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// runGit runs a script with real git in a new directory, and returns that.
func runGit(t *testing.T, script string) string {
	t.Helper()
	testhost.NeedPrograms(t, "git")
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", `git config --global user.name T
		git config --global user.email t@example.com
		git config --global protocol.file.allow always
		repo() { git init -q "$@"; git -C "$1" commit -qm one --allow-empty; }; `+script)
	cmd.Dir = top
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return top
}

func relative(top string, paths []string) string {
	slices.Sort(paths)
	return strings.ReplaceAll(strings.Join(slices.Compact(paths), " "), top+"/", "")
}

func TestTrackedReadsEveryIndexFormat(t *testing.T) {
	const files = `cd r; mkdir .vscode .vscode-not sub; long=$(printf %0200d 0)
		touch -- -first .a$long .envrc .vscode/a .vscode/b .vscode-not/c .vscode.d sub/.envrc z; git add .
		touch .mcp.json; `
	for name, script := range map[string]string{
		"version 2": "repo r; " + files,
		"version 3": "repo r; " + files + "touch .b; git add -N .b",
		"version 4": "repo r; " + files + "git update-index --index-version 4",
		"split":     "repo r; " + files + "git update-index --split-index; touch y; git add y",
		"SHA-256":   "repo r --object-format=sha256; " + files,
	} {
		top := runGit(t, script) + "/r"
		got := Open(top).Tracked([]string{top + "/.vscode", top + "/.mcp.json", top + "/.envrc", top + "/sub/.envrc"})
		if want := ".envrc .vscode/a .vscode/b sub/.envrc"; relative(top, got) != want {
			t.Errorf("%s: got %s", name, relative(top, got))
		}
	}
}

func FuzzIndexAndConfig(f *testing.F) {
	f.Add([]byte("DIRC\x00\x00\x00\x04\xff\xff\xff\xff" + strings.Repeat("\x00", 62) + "\xff\x7fname\x00"))
	f.Add([]byte("[a \"b\\\nc = \"d\\"))
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		entries := len(parseConfig(string(data)))
		readIndex(path, sha1Size, func(*indexReader) bool { entries++; return true })
		if entries > len(data) {
			t.Errorf("%d entries in %d bytes", entries, len(data))
		}
	})
}

func TestConfigIsReadAsGitReadsIt(t *testing.T) {
	top := runGit(t, `
		printf '\357\273\277[Core] HooksPath = one ; no\r\n[core]\n\thookspath="t#w o" x  # no\nbare\n' >config
		printf 'hooksPath = th\\\nree\\t\n[includeIf "gitdir:a]"]\npath = more\n[include]\npath=~/absent\n' >>config
		printf '[include]\npath=config\n[core]\nhooksPath=four' >more
		git config -z -f config --get-all core.hookspath >want`)
	want, err := os.ReadFile(top + "/want")
	config := ReadConfig(top+"/config", top)
	if got := strings.Join(config.Values("core.hookspath"), "\x00"); err != nil || got != string(want)+"four" {
		t.Errorf("got %q, and git %q, %v", got, want, err)
	}
	if got := relative(top, config.Files); got != "absent config more" {
		t.Errorf("the files are %s", got)
	}
}

func TestOnlyAGitDirThatPointsBackIsBelieved(t *testing.T) {
	top := runGit(t, `repo main; repo lib; git -C main worktree add -q ../linked
		git -C main submodule -q add ../lib sub
		git clone -q --bare main bare.git; git -C bare.git worktree add -q ../of-bare
		mkdir thief copier forger forger/fake; echo "gitdir: $PWD/main/.git" >thief/.git; cp linked/.git copier
		echo 'gitdir: fake' >forger/.git; echo "$PWD/forger/.git" >forger/fake/gitdir
		echo "$PWD/main/.git" >forger/fake/commondir
		mkdir piped; mkfifo piped/.git`)
	for name, want := range map[string]bool{
		"linked": true, "main/sub": true, "of-bare": true,
		"thief": false, "copier": false, "forger": false, "piped": false,
	} {
		if c := Open(filepath.Join(top, name)); c.PointsBack() != want {
			t.Errorf("%s: got %+v", name, c)
		}
	}
	got := relative(top, Family(top+"/main/.git"))
	if got != "main/.git main/.git/modules/sub main/.git/worktrees/linked" {
		t.Errorf("the family is %s", got)
	}
}

func TestFind(t *testing.T) {
	top := runGit(t, `for d in . a a/b/c a/b/c/d node_modules/x skipped/x $(seq 20 | sed 's,.*,wide&/x,')
		do mkdir -p $d/.git; done
		mkdir leaf; touch leaf/.git; ln -s a link; git init -q --bare a/remote.git`)
	found := Find(top, func(dir string) bool { return dir == top+"/skipped" || strings.HasPrefix(dir, top+"/wide1") })
	want := top + " a a/b/c leaf wide2/x wide20/x wide3/x wide4/x wide5/x wide6/x wide7/x wide8/x wide9/x"
	if got := relative(top, found.Tops); got != want || relative(top, found.Bare) != "a/remote.git" {
		t.Errorf("got %s and %v", got, found.Bare)
	}
}
