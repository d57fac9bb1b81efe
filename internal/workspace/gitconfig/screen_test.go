//go:build unix

package gitconfig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

const cloned = `[core]
	repositoryformatversion = 0
	hooksPath = hooks
[remote "origin"]
	url = https://example.com/r
	fetch = +refs/heads/*:refs/remotes/origin/*
	uploadpack = mine
[branch "main"]
	remote = origin
`

func repository() Repository {
	return Repository{
		GitDir: "/home/ws/.git", Top: "/home/ws", Home: "/home", Initial: cloned,
		Writable:  func(path string) bool { return paths.Within(path, "/home/ws") || path == "/srv/w.git" },
		Inherited: "[url \"/home/ws/\"]\ninsteadOf = short:\n[remote \"global\"]\nurl = h:p\n",
	}
}

// screenCommand screens what `git config` makes of text.
func screenCommand(t *testing.T, text string, repo Repository, args ...string) (merged, written string, held []string) {
	t.Helper()
	_, written, err := withGit(t, t.TempDir(), text, args...)
	if err == nil {
		merged, held, err = Screen(text, text, written, repo)
	}
	if err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return merged, written, held
}

func TestOnlyInertEditsPass(t *testing.T) {
	inert := []string{
		"user.name A", "color.diff.meta blue", "advice.detachedHead false", "branch.main.remote .",
		"branch.x.remote origin", "branch.x.pushRemote global", "remote.pushDefault origin",
		"branch.x.remote git@example.com:a/b",
		"submodule.s.update rebase", "core.repositoryformatversion 1", "--unset remote.origin.fetch",
		"--remove-section branch.main", "--rename-section branch.main branch.new",
	}
	withheld := []string{
		"core.fsmonitor x", "core.hooksPath x", "--unset core.hooksPath", "alias.st !x", "include.path x", "new.key x",
		"user.x.name A", "user..name A", "branch.main.mergeOptions -sx", "branch.main.remote word",
		"remote.pushDefault ./x", "remote.pushDefault h:other", "branch.main.pushRemote h:other",
		"remote.origin.url https://example.com/other", "remote.origin.pushurl https://example.com/other",
		"--add remote.origin.url https://example.com/other", "--unset remote.origin.url", "remote.global.url h:q",
		"remote.origin.mirror true", "remote.word.fetch x", "remote.h:p.url h:q", "submodule.s.update !x",
		"extensions.objectFormat sha256", "--unset core.repositoryformatversion", "core.worktree /home/ws/x",
		"core.bare true", "extensions.partialClone word",
	}
	for _, url := range []string{
		"https://u:p@example.com:8/r", "ssh://git@[2001:db8::1]:22/r", "host:r", "/srv/r", "file:///srv/r", "~/other",
	} {
		inert = append(inert, "remote.new.url "+url, "submodule.s.url "+url)
	}
	for _, url := range []string{
		"ext::x", "fd::3", "hg://h/r", "-oProxyCommand=x:r", "ssh://-x/r", "ssh://-x@h/r", "h:-x", "ssh://`x`/r",
		"./x", "../ws/x", "/home/ws/x", "/srv/w", "~/ws", "~other/x", "file:///home/w%73", "file://h/home/ws",
		"/proc/self/cwd/x", "/srv/link/../r", "localhost:/home/ws", "https://h/\n", "word", "short:x",
	} {
		withheld = append(withheld, "remote.new.url "+url, "submodule.s.url "+url, "branch.main.remote "+url)
	}
	for _, command := range inert {
		if got, want, held := screenCommand(t, cloned, repository(), strings.Split(command, " ")...); got != want {
			t.Errorf("%s: withheld %q, and got %q", command, held, got)
		}
	}
	for _, command := range withheld {
		args := strings.Split(command, " ")
		key := args[0]
		if key[0] == '-' {
			key = args[1]
		}
		got, _, held := screenCommand(t, cloned, repository(), args...)
		if got != cloned || !slices.Equal(held, []string{key}) {
			t.Errorf("%s: withheld %q, and got %q", command, held, got)
		}
	}
}

func TestARemoteCannotBeRedirectedInSteps(t *testing.T) {
	removed, _, held := screenCommand(t, cloned, repository(), "--remove-section", "remote.origin")
	if held != nil || strings.Contains(removed, "origin") {
		t.Fatalf("withheld %q, and got %q", held, removed)
	}
	if got, _, _ := screenCommand(t, removed, repository(), "remote.origin.url", "h:other"); got != removed {
		t.Errorf("another URL gives %q", got)
	}
	got, want, _ := screenCommand(t, removed, repository(), "remote.origin.url", "https://example.com/r")
	if got != want {
		t.Errorf("the same URL gives %q", got)
	}
	other, _, _ := screenCommand(t, removed, repository(), "remote.other.url", "h:other")
	got, _, held = screenCommand(t, other, repository(), "--rename-section", "remote.other", "remote.origin")
	if got != other || !slices.Equal(held, []string{"remote.origin.url"}) {
		t.Errorf("a rename onto the name: withheld %q, and got %q", held, got)
	}
	got, _, _ = screenCommand(t, cloned, repository(), "--rename-section", "remote.origin", "remote.up")
	if want := strings.NewReplacer(`"origin"`, `"up"`, "= origin", "= up").Replace(cloned); got != want {
		t.Errorf("a rename gives %q", got)
	}
}

func TestANewRepositoryMayNameAWritableSourceButNotFetchFromItUnasked(t *testing.T) {
	repo := repository()
	repo.IsNew, repo.Initial = true, ""
	const source, promisor = "[remote \"o\"]\n\turl = /home/ws/.\n", "\tpromisor = true\n"
	if got, held, _ := Screen("", "", source+promisor, repo); got != source || len(held) != 1 {
		t.Errorf("withheld %q, and got %q", held, got)
	}
	const partial = "[remote \"o\"]\n\turl = h:p\n" + promisor
	if got, _, _ := Screen(partial, partial, source+promisor, repo); got != partial {
		t.Errorf("got %q", got)
	}
}

func TestASubmodulesWorkTreeStaysInTheWorkspace(t *testing.T) {
	repo := repository()
	repo.GitDir, repo.Top = "/home/ws/.git/modules/s", ""
	for value, isInert := range map[string]bool{
		"../../../s": true, "../../..": false, "../../../..": false, "../../hooks": false, "/etc": false, "x": false,
		"../../../link/../s": false,
	} {
		if _, _, held := screenCommand(t, "", repo, "core.worktree", value); (held == nil) != isInert {
			t.Errorf("%s: withheld %q", value, held)
		}
	}
}

func readConfigs(t *testing.T, top string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := filepath.WalkDir(top, func(path string, _ os.DirEntry, err error) error {
		if name := filepath.Base(path); name == "config" || name == "config.worktree" {
			data, _ := os.ReadFile(path)
			texts[path] = string(data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

func TestEverydayCommandsPassUnchanged(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	top := root + "/ws"
	git := func(dir, command string) {
		const options = "-c user.name=A -c user.email=a@b -c protocol.file.allow=always -c init.defaultBranch=main "
		args := strings.Fields(options + strings.ReplaceAll(command, "$ROOT", root))
		if out, err := gitCommand(t, dir, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, out)
		}
	}
	for _, command := range []string{
		"init src", "-C src commit --allow-empty -m one", "-C src branch feature", "clone src ws",
	} {
		git(root, command)
	}
	commands := []string{
		"switch feature", "switch -c topic", "push -u origin topic", "branch -m topic renamed", "branch -D feature",
		"config user.name Other", "remote add -t main --no-tags up https://example.com/r", "remote rename origin first",
		"remote set-branches --add up next", "remote remove up", "remote add backup h:r",
		"submodule add $ROOT/src lib", "commit -m lib", "submodule deinit lib", "submodule update --init",
		"worktree add --track -b w trees/w first/main", "-C trees/w submodule update --init", "sparse-checkout set a",
		"sparse-checkout disable", "clone . inner", "clone --mirror $ROOT/src mirror", "init --shared --bare shared",
		"clone --filter=blob:none file://$ROOT/src partial", "init --object-format=sha256 sha",
		"init --separate-git-dir apart.git apart", "remote remove first",
	}
	if gitCommand(t, root, "init", "--ref-format=reftable", "probe").Run() == nil {
		commands = append(commands, "clone --ref-format=reftable $ROOT/src table")
	}
	initial := readConfigs(t, top)
	for _, command := range commands {
		before := readConfigs(t, top)
		git(top, command)
		for path, written := range readConfigs(t, top) {
			dir := filepath.Dir(path)
			repo := Repository{
				GitDir: dir, IsNew: dir != top+"/.git", Initial: initial[path],
				Writable: func(path string) bool { return paths.Within(path, top) },
			}
			got, held, err := Screen(before[path], before[path], written, repo)
			// A rename of a remote is several writes, and here they are taken as one.
			isSame := got == written || command == "remote rename origin first" && sameValues(got, written)
			if err != nil || held != nil || !isSame {
				t.Errorf("%s: withheld %q, %v, and got\n%s\nwhere git wrote\n%s", command, held, err, got, written)
			}
		}
	}
}

func TestEveryRuleIsDescribed(t *testing.T) {
	count := 0
	for _, rule := range Rules {
		count += len(strings.Fields(rule.Keys))
		if rule.Reason == "" || (rule.Values == "") != (rule.accepts == nil) {
			t.Errorf("the rule for %s lacks its reason or its values", rule.Keys)
		}
	}
	if count != len(rulesByKey()) {
		t.Error("two rules name one key")
	}
}
