package hold

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/rawtext"
	"github.com/cordon-sandbox/cordon/internal/workspace/changes"
	"github.com/cordon-sandbox/cordon/report"
)

func TestWhichPathsCount(t *testing.T) {
	p := newProject(t)
	for _, name := range []string{"bare/HEAD", "bare/objects/x", "bare/refs/x"} {
		p.write(name, "")
	}
	r := p.rules()
	r.Access[rawtext.String(p.path("named/.vscode"))] = checked
	r.Access[rawtext.String(p.path("granted/.claude"))] = checked
	r.Unguarded = []rawtext.String{rawtext.String(p.path("free"))}
	r.Watched = []rawtext.String{rawtext.String(p.path("tools/checks"))}
	s := newSurvey(r, nil)
	s.explore()
	for want, list := range map[kind]string{
		ordinary: "CLAUDE.md .github/workflows/ci.yml .claude/worktrees/w/a .codex/worktrees/w/a src/config " +
			"src/hooks/a named/.vscode/tasks.json .git/HEAD mise/README x.code-workspace/a tools/other",
		harmless: "vendor/x/.envrc a/node_modules/b/.vscode/c free/.envrc .git/hooks/a.sample",
		setting: ".envrc a/b/.vscode/c/d .claude/worktrees/w/.envrc .config/lefthook-local.toml mise.ci.toml " +
			"a/b.code-workspace granted/.claude/settings.json .vscode/node_modules/a",
		watched:  "tools/checks tools/checks/a/b",
		onTheWay: ".claude a/.github tools .git/rebase-merge",
		pointer:  "a/.git",
		hook:     ".git/hooks/pre-commit vendor/x/.git/hooks/a bare/hooks/update",
		config:   ".git/config bare/config.worktree",
		todoList: ".git/rebase-merge/git-rebase-todo .git/sequencer/todo",
	} {
		for name := range strings.FieldsSeq(list) {
			if got := s.classify(p.path(name)).kind; got != want {
				t.Errorf("%s is of kind %d, want %d", name, got, want)
			}
		}
	}
}

func TestANameInAnotherCaseCountsWhereTheFileSystemTakesItForTheSame(t *testing.T) {
	p := newProject(t)
	ignoresCase := false
	id := p.run(false, func() {
		p.write(".VSCode/tasks.json", "planted")
		ignoresCase = exists(p.path(".vscode"))
	})
	if (id != "") != ignoresCase || exists(p.path(".VSCode")) == ignoresCase {
		t.Errorf("got the set %q, where ignoring case is %v", id, ignoresCase)
	}
}

func TestLinesThatRunAProgramAreTakenOutOfARebase(t *testing.T) {
	p := newProject(t)
	p.write(".git/rebase-merge/git-rebase-todo", "pick a\nexec mine\n")
	p.run(false, func() {
		p.write(".git/rebase-merge/git-rebase-todo", "exec mine\n\t x planted\npick b\nexec planted")
		p.write(".git/rebase-merge/strategy", "planted\n")
		p.write(".git/sequencer/opts", "[options]\n\tsignoff = true\n\tStrategy = planted\n\tstrategy = ort\n")
	})
	want := map[string]string{
		".git/rebase-merge/git-rebase-todo": "exec mine\npick b\n",
		".git/sequencer/opts":               "[options]\n\tsignoff = true\n\tstrategy = ort\n",
	}
	if got := p.files(); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnEditOnTheHostIsAConflictUnlessItKeepsTheContent(t *testing.T) {
	p := newProject(t)
	p.write(".envrc", "mine")
	id := p.run(false, func() { p.write(".envrc", "planted") })
	p.write(".envrc", "edited")
	if err := p.apply(id); err == nil || p.files()[".envrc"] != "edited" {
		t.Fatalf("got %v and %q", err, p.files())
	}
	p.write(".envrc", "mine")
	p.must(p.apply(id))
	if heads, _ := changes.Pending(p.holder.State); len(heads) > 0 || p.files()[".envrc"] != "planted" {
		t.Errorf("got %v and %q", heads, p.files())
	}
}

func TestWithoutAStateDirectoryAFileIsRenamed(t *testing.T) {
	p := newProject(t)
	p.holder.State = ""
	p.write(".vscode/tasks.json", "mine")
	p.run(true, func() { p.write(".vscode/tasks.json", "planted") })
	got := p.files()
	isTold := slices.ContainsFunc(p.notices, func(n report.Notice) bool { return n.Code == report.CodeSetAside })
	if len(got) != 2 || got[".vscode/tasks.json"] != "mine" || !isTold {
		t.Errorf("got %q and %v", got, p.notices)
	}
}

// change makes one random change among a few names, of which some count.
func (p *project) change(random *rand.Rand) {
	names := []string{"a", "b", ".vscode", ".envrc", ".claude", "hooks"}
	pick := func() string {
		var parts []string
		for range 1 + random.IntN(3) {
			parts = append(parts, names[random.IntN(len(names))])
		}
		return p.path(filepath.Join(parts...))
	}
	path := pick()
	for _, dir := range slices.Backward(slices.Collect(above(path))) {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			p.must(os.Remove(dir))
		}
	}
	p.must(os.RemoveAll(path))
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	switch choice := random.IntN(8); {
	case choice < 5:
		p.must(os.WriteFile(path, []byte(strconv.Itoa(random.Int())), 0o644))
	case choice == 5 && runtime.GOOS != "windows":
		p.must(os.Symlink("/nowhere/"+strconv.Itoa(random.Int()), path))
	}
}

func TestNoNewSettingStaysAndAnApplyGivesWhatTheRunLeft(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			p, random := newProject(t), rand.New(rand.NewPCG(seed, 0))
			for range 12 {
				p.change(random)
			}
			before := p.files()
			var left map[string]string
			id := p.run(seed%2 == 0, func() {
				for range 6 {
					p.change(random)
				}
				left = p.files()
			})
			for name, content := range p.files() {
				if _, _, counts := findSetting(p.path(name), p.top); counts && content != before[name] {
					t.Errorf("%s stays on the host", name)
				}
			}
			if id != "" {
				p.must(p.apply(id))
			}
			if got := p.files(); !maps.Equal(got, left) || len(p.notices) > 1 {
				t.Errorf("got %q and %v, want %q", got, p.notices, left)
			}
		})
	}
}
