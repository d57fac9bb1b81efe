package plan

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan/defaults"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
	"github.com/cordon-sandbox/cordon/policy"
)

// Scripts that add to the fixture. They start in the workspace, ~/project.
const (
	withRepository = `repo .; mkdir -p .vscode .idea sub
		touch .vscode/tasks.json .vscode/mine .idea/x .envrc sub/.envrc
		git add .vscode/tasks.json .envrc; git config core.hooksPath tools/hooks; git config include.path ../more
		mkdir -p .git/hooks tools/hooks; touch tools/check; ln -s ../../tools/check .git/hooks/pre-commit
		repo vendor/lib; git init -q --bare remote.git;`
	withWorktree  = `repo ../main; git -C ../main worktree add -q ../project; git -C ../main worktree add -q ../other;`
	withSubmodule = `repo ../lib; repo .; git submodule -q add ../lib lib;`
	withSecrets   = `(cd ..; mkdir -p .ssh .aws .config/gh .config/pip dotfiles; touch .netrc dotfiles/key .ssh/id.pub
		ln -s ../dotfiles/key .ssh/id; echo 'Include extra' >.ssh/config; touch .ssh/extra
		printf 'registry=https://r.example\n_authToken=hush\n' >.npmrc; echo 'timeout = 1' >.config/pip/pip.conf
		printf '[include]\npath = .gitmore\n' >.gitconfig; printf '[github]\ntoken = hush\n' >.gitmore);`
	withCaches = `(cd ..; mkdir -p .cache/go-build go/pkg/mod/cache/download go/bin .cargo/bin .m2/repository npm
		touch .cargo/credentials.toml project/pnpm-lock.yaml; echo 'cache=~/npm' >.npmrc);`
	withFiles = `mkdir -p a/b docs ../extra ../cow ../cached ../scratch/tools; ln -s ../extra ../scratch/link
		touch .env .env.example a/b/.env.local a/x.key docs/a.md ../file ../.bashrc;`
)

// A goldenCase is a Policy on a host. Its Plan is in testdata/NAME.txt.
type goldenCase struct {
	name, script string
	policy       policy.Policy
	options      Options
	// environ is added to the host's environment. dir is where the command starts, from the workspace.
	environ []string
	dir     string
	// adjust, if set, changes the host's facts.
	adjust func(*world)
}

var goldenCases = []goldenCase{
	{name: "default"},
	{
		name: "preset-strict", script: withFiles + withSecrets + withCaches + "repo .;",
		policy: policy.Policy{Preset: policy.PresetStrict},
	},
	{name: "preset-read-only", script: withRepository, policy: policy.Policy{Preset: policy.PresetReadOnly}},
	{
		name: "preset-plain", script: withFiles + withSecrets + withCaches,
		policy: policy.Policy{Preset: policy.PresetPlain, Files: policy.Files{Write: []string{"a"}}},
	},
	{
		name: "user-rules", script: withFiles,
		environ: []string{"TMPDIR=$TOP/home/scratch", "PATH=$TOP/home/scratch/tools"},
		policy: policy.Policy{
			BestEffort: new(true),
			Files: policy.Files{
				Write: []string{"~/scratch/link", "../file"}, WriteIfExists: []string{"~/absent"},
				Read: []string{"**/*.md", "a", "not/yet"}, Deny: []string{"**/*.key", "a/b", "~/not-yet"},
				Cow: []string{"~/cow"}, CowIfExists: []string{"~/absent"}, Cache: []string{"~/cached"},
			},
			Env: policy.Env{Pass: []string{"API_TOKEN"}, Set: map[string]string{"GOPATH": "/mine", "A": "b"}},
			Limits: policy.Limits{Timeout: policy.Duration(time.Minute), Memory: 1 << 30, Pids: 9, CPUs: 2,
				TmpSize: 1 << 20},
		},
	},
	{
		name: "home-writable", script: withFiles + withSecrets,
		options: Options{PolicyFiles: []string{"$TOP/home/file"}},
		policy:  policy.Policy{Files: policy.Files{Workspace: "~"}},
	},
	{name: "git-checkout", script: withRepository, dir: "sub"},
	{
		name: "git-unguard", script: withRepository,
		policy: policy.Policy{Files: policy.Files{Unguard: []string{"vendor", ".idea"},
			Write: []string{".git/config"}}},
	},
	{name: "git-worktree", script: withWorktree},
	{name: "git-worktree-forged", script: `repo ../main; echo "gitdir: $HOME/main/.git" >.git`},
	{name: "git-submodule", script: withSubmodule},
	{name: "git-in-submodule", script: withSubmodule, dir: "lib"},
	{
		name: "credentials", script: withSecrets + "touch ../a ../b",
		environ: []string{"KUBECONFIG=$TOP/home/a:$TOP/home/b", "XDG_STATE_HOME=$TOP/state"},
	},
	{
		name: "allow", script: withSecrets,
		environ: []string{"SSH_AUTH_SOCK=$TOP/home/agent"},
		policy: policy.Policy{Allow: policy.Allow{
			SSHAgent: new(true), Sockets: []string{"~/service"}, Devices: []string{"/dev/null"},
			Ptrace: new(true), Userns: new(true),
		}},
		adjust: func(w *world) {
			bound := w.bind("agent", "service", "other")
			w.Sockets = func() ([]string, error) { return bound, nil }
			w.LandlockABI--
		},
	},
	{
		name: "caches", script: withCaches, environ: []string{"GOCACHE=$TOP/home/.cache/go-build"},
		policy: policy.Policy{Files: policy.Files{Write: []string{"~/go/bin"}}},
	},
	{
		name: "caches-discarded", script: withCaches, environ: []string{"GOPROXY=https://proxy.example,direct"},
		policy: policy.Policy{Files: policy.Files{DiscardCache: new(true)}, Net: policy.Net{Mode: policy.NetHost}},
	},
	{
		name: "agent", script: withCaches, environ: []string{"ANTHROPIC_API_KEY=hush", "GOPROXY=https://proxy.example"},
		policy: policy.Policy{Agent: policy.AgentClaude},
	},
	{name: "agent-host-network", policy: policy.Policy{Agent: policy.AgentCodex,
		Net: policy.Net{Mode: policy.NetHost}}},
	{
		name: "routes",
		policy: policy.Policy{
			Env: policy.Env{Set: map[string]string{"no_proxy": "mine"}},
			Net: policy.Net{
				Mode: policy.NetNone, AllowHosts: []policy.Host{"*.example.com", "localhost:5432"},
				DenyHosts: []policy.Host{"bad.example.com"},
				Publish:   []policy.Publication{{Host: 8080, Inside: 61080}}, Forward: []policy.Port{61081},
			},
		},
	},
	{name: "denials", options: Options{Denials: true}},
	{
		name: "review", script: withFiles + "repo .;",
		policy: policy.Policy{Files: policy.Files{Review: new(true), Write: []string{"~/file", "~/extra", "a"}}},
	},
	{
		name: "option-read-only", script: withFiles, options: Options{ReadOnly: true},
		policy: policy.Policy{
			Agent: policy.AgentClaude, Files: policy.Files{Write: []string{"~/extra"}, Cow: []string{"~/cow"}},
			Net: policy.Net{Mode: policy.NetHost}, Allow: policy.Allow{Ptrace: new(true)},
		},
	},
	{
		name: "macos", script: `mkdir -p ../Library/Keychains ../Library/Caches/go-build ../Library/pnpm/store`,
		policy: policy.Policy{Net: policy.Net{AllowHosts: []policy.Host{"example.com"}}},
		adjust: func(w *world) { w.System, w.HasListener = hostfs.MacOS, false },
	},
	{
		name: "windows", script: `mkdir -p ../roaming/gcloud ../local/go-build ../local/Temp; touch ../_netrc`,
		environ: []string{"APPDATA=$TOP/home/roaming", "LOCALAPPDATA=$TOP/home/local", "TEMP=$TOP/home/local/Temp"},
		options: Options{Denials: true},
		policy:  policy.Policy{Env: policy.Env{Pass: []string{"api_token"}}},
		adjust:  func(w *world) { w.System, w.HasListener = hostfs.Windows, false },
	},
	{
		name: "windows-strict", environ: []string{"SYSTEMROOT=C:"}, policy: policy.Policy{Preset: policy.PresetStrict},
		adjust: func(w *world) { w.System, w.HasListener = hostfs.Windows, false },
	},
}

func TestGoldenPlans(t *testing.T) {
	for _, c := range goldenCases {
		t.Run(c.name, func(t *testing.T) {
			w := c.world(t)
			p := w.resolve(c.policy)
			out := &printer{world: w}
			out.plan(p)
			out.compare(c.name, p)
		})
	}
}

func TestGoldenNamedSandbox(t *testing.T) {
	c := goldenCase{
		script:  withSecrets + withFiles + "repo .; touch .envrc",
		environ: []string{"TMPDIR=$TOP/home/scratch"},
		options: Options{Named: true},
		policy: policy.Policy{
			Agent: policy.AgentGemini, Files: policy.Files{Deny: []string{"**/*.key"}},
			Limits: policy.Limits{Memory: 1 << 30},
		},
	}
	w := c.world(t)
	out := &printer{world: w}
	first := w.resolve(c.policy)
	out.plan(first)

	w.run(`rm .envrc; touch docs/new.key docs/.mcp.json ../.pgpass; repo a/clone; echo 'fund=false' >>../.npmrc`)
	w.options.CommandDirs = []string{w.path("home/project/docs")}
	next, change := first.Tighten(w.resolve(c.policy))
	out.line("\n# tightened")
	out.rules(next, "add", change.Add)
	out.rules(next, "renew", change.Renew)
	out.paths("drop", change.Drop)
	out.paths("pins", next.Pins)
	out.paths("set aside", next.Watch.SetAside)
	sources := next.Sources()
	out.line("has globs: %v", next.HasGlobs())
	out.paths("searched sources", sources.Searched)
	out.paths("listed sources", sources.Listed)
	out.paths("other sources", sources.Paths)

	environ := []string{
		"PWD=/", "A_TOKEN=1", "B_TOKEN=2", "GEMINI_API_KEY=3", "http_proxy=x", "TMPDIR=/elsewhere",
		"XDG_RUNTIME_DIR=/run/x",
	}
	asked := policy.Env{Pass: []string{"B_TOKEN"}, Set: map[string]string{"GOPATH": "/mine"}}
	command, err := next.ForCommand(w.path("home/project/a")+"/../docs", w.path("home/project/docs"), environ, asked)
	testhost.Must(t, err)
	out.line("\n# another command\ndir: %s", command.Dir)
	out.environment(command)
	out.list("with no sandbox", command.Unscrubbed(environ))
	out.compare("named", first)
}

func (c goldenCase) world(t *testing.T) *world {
	testhost.NeedPrograms(t, "git")
	// The empty .git hides any checkout around the fixture.
	w := newWorld(t, ".git/", "home/bin/cordon")
	w.run(c.script)
	expand := func(list []string) (expanded []string) {
		for _, entry := range list {
			expanded = append(expanded, strings.ReplaceAll(entry, "$TOP", w.top))
		}
		return expanded
	}
	// With -F, the Plan does not depend on whether the machine has an ssh_config.
	w.Environ = expand(append([]string{
		"HOME=$TOP/home", "PWD=/stale", "EDITOR=vi", "API_TOKEN=hush", "https_proxy=http://p",
		"GIT_SSH_COMMAND=ssh -F x",
	}, c.environ...))
	w.Dir = filepath.Join(w.Dir, c.dir)
	w.CallerDir = w.Dir
	w.Executable = w.path("home/bin/cordon")
	w.FreePort = func() (uint16, error) { return 50000, nil }
	w.options = c.options
	w.options.Environ = w.Environ
	w.options.PolicyFiles = expand(c.options.PolicyFiles)
	if c.adjust != nil {
		c.adjust(w)
	}
	return w
}

// run runs a shell script in the workspace.
func (w *world) run(script string) {
	const prelude = `repo() { git init -q "$1"; git -C "$1" commit -qm one --allow-empty; }; `
	cmd := exec.Command("sh", "-ec", prelude+script)
	cmd.Dir = w.path("home/project")
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.Home, "GIT_CONFIG_NOSYSTEM=1", "GIT_TEMPLATE_DIR=",
		"GIT_ALLOW_PROTOCOL=file",
		"GIT_AUTHOR_NAME=T", "GIT_COMMITTER_NAME=T", "EMAIL=t@example.com",
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		w.t.Fatalf("%v: %s", err, output)
	}
}

// bind makes sockets in the home directory, and returns their paths.
func (w *world) bind(names ...string) (bound []string) {
	back, err := os.Getwd()
	testhost.Must(w.t, err)
	w.t.Chdir(w.Home) // A socket's path must be short.
	defer w.t.Chdir(back)
	for _, name := range names {
		listener, err := net.Listen("unix", name)
		testhost.Must(w.t, err)
		w.t.Cleanup(func() { listener.Close() })
		bound = append(bound, filepath.Join(w.Home, name))
	}
	return bound
}

// A printer writes a Plan as text. It leaves out the paths that differ between machines and users.
type printer struct {
	*world
	text strings.Builder
}

func (out *printer) shows(path string) bool {
	return strings.HasPrefix(path, out.top) || slices.Contains([]string{"", "/", "/tmp", "/dev/null"}, path)
}

func (out *printer) compare(name string, p *Plan) {
	pairs := []string{out.Home, "~", out.top, "$TOP", state.Key(p.Workspace), "$KEY"}
	pairs = append(pairs, state.Key(p.CacheOwner), "$OWNER")
	if p.ChangeSet != "" {
		pairs = append(pairs, "changes/"+p.ChangeSet.ID(), "changes/$ID")
	}
	text := strings.NewReplacer(pairs...).Replace(out.text.String())
	testhost.Golden(out.t, name+".txt", []byte(strings.ReplaceAll(text, "~/.local/state/cordon", "$STATE")))
}

func (out *printer) line(format string, args ...any) { fmt.Fprintf(&out.text, format+"\n", args...) }

// value prints a setting unless it is zero.
func value[T comparable](out *printer, title string, v T) {
	var zero T
	if v != zero {
		out.line("%s: %+v", title, v)
	}
}

func (out *printer) list(title string, items []string) {
	if len(items) > 0 {
		out.line("%s:\n  %s", title, strings.Join(items, "\n  "))
	}
}

// paths prints a set of paths, with one line for each directory.
func (out *printer) paths(title string, list []string) {
	byDir := map[string][]string{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(list))) {
		if strings.HasPrefix(path, out.top+"/") {
			dir, name := filepath.Split(path)
			byDir[dir] = append(byDir[dir], name)
		}
	}
	var lines []string
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		for names := range slices.Chunk(byDir[dir], 6) {
			lines = append(lines, dir+"{"+strings.Join(names, ",")+"}")
		}
	}
	out.list(title, lines)
}

func (out *printer) plan(p *Plan) {
	value(out, "workspace", p.Workspace)
	value(out, "dir", p.Dir)
	value(out, "state", p.State)
	value(out, "agent's dir", p.AgentDir)
	value(out, "redirected caches", p.Redirected)
	value(out, "change set", p.ChangeSet)
	value(out, "discard cache", p.DiscardCache)
	value(out, "host's temporary dirs", p.HostTemp)
	value(out, "host's network", p.HostNetwork)
	value(out, "ptrace", p.AllowPtrace)
	value(out, "userns", p.AllowUserns)
	value(out, "denials", p.Denials)
	value(out, "best effort", p.BestEffort)
	value(out, "limits", p.Limits)
	out.rules(p, "rules", p.Rules)
	out.rules(p, "reviewed", p.Reviewed)
	for _, link := range p.Links {
		if out.shows(link.Path) {
			out.line("link: %s -> %s", link.Path, link.Target)
		}
	}
	out.paths("pins", p.Pins)
	out.watch(p.Watch)
	for _, c := range p.Copies {
		out.line("copy: %s %q, named by %s", c.Name, c.Text, cmp.Or(c.Variable, "no variable"))
	}
	out.routes(p.Routes)
	out.environment(p)
	out.needs(p)
}

func (out *printer) rules(p *Plan, title string, rules Rules) {
	var lines []string
	for _, rule := range rules {
		if !out.shows(rule.Path) {
			continue
		}
		lines = append(lines, fmt.Sprintf("%-7s %-7s %s %v: %s", rule.Access, rule.Origin, rule.Path, traits(p, rule),
			rule.Reason))
		if rule.HasText() {
			lines = append(lines, fmt.Sprintf("    shows %q", rule.Text))
		}
		for _, entry := range rule.Redirects {
			lines = append(lines, "    or else "+entry)
		}
	}
	out.list(title, lines)
}

// traits words what a backend can learn of a rule, however Rule stores it.
func traits(p *Plan, rule Rule) []string {
	all := map[string]bool{
		"dir":         rule.IsDir,
		"may-vanish":  rule.MayVanish,
		"required":    rule.Required,
		"settings":    rule.Kind == KindSettings,
		"absent":      rule.Kind == KindAbsent,
		"state":       rule.Kind == KindState,
		"socket":      rule.Kind == KindSocket,
		"device":      rule.Kind == KindDevice,
		"host-socket": rule.Kind == KindHostSocket,
		"copied":      p.HasCopy(rule),
		"hides":       rule.Hides(),
	}
	maps.DeleteFunc(all, func(_ string, holds bool) bool { return !holds })
	return slices.Sorted(maps.Keys(all))
}

func (out *printer) watch(w Watch) {
	out.paths("roots", w.Roots)
	out.paths("unguarded", w.Unguarded)
	out.paths("checkouts", w.Tops)
	out.paths("git dirs", w.GitDirs)
	// The first of a project's many settings stands for them all.
	out.paths("watched, absent", slices.DeleteFunc(slices.Clone(w.Absent), func(path string) bool {
		return slices.ContainsFunc(defaults.ProjectGuards[1:], func(guard defaults.Entry) bool {
			return strings.HasSuffix(path, "/"+guard.Path)
		})
	}))
	out.paths("watched, present", w.Present)
	out.paths("set aside", w.SetAside)
}

func (out *printer) routes(r Routes) {
	if r.IsZero() {
		return
	}
	out.line("hosts: allow %v, deny %v", r.Hosts.Allow, r.Hosts.Deny)
	out.line("ports: proxy %d, publish %v, forward %v", r.ProxyPort, r.Publish, r.Forward)
	out.list("proxy's variables", r.ProxyEnv)
}

func (out *printer) environment(p *Plan) {
	out.list("environment", p.Env)
	value(out, "scrubbed", strings.Join(p.Scrubbed, " "))
	value(out, "set by the user", strings.Join(p.Given, " "))
	for _, n := range p.Notices {
		out.line("notice: %s", n.Text)
	}
}

var featureNames = strings.Fields(`writes network host-sockets late-sockets abstract-sockets landlock hidden nested
	overlays redaction names modes processes signals loopback routes own-sockets own-devices renames limits
	act-as-owner review tmp-size one-way pins stand-ins own-home`)

// needs prints one line for each feature and level, with the paths or flags that need it.
func (out *printer) needs(p *Plan) {
	levels := map[Level]string{Optional: "optional", Requested: "requested", Essential: "essential"}
	causes := map[string][]string{}
	var general []string
	for _, need := range p.Needs() {
		key := featureNames[need.Feature] + "/" + levels[need.Level]
		switch cause := cmp.Or(need.Path, need.Reason); {
		case cause == "":
			general = append(general, key)
		case out.shows(need.Path):
			causes[key] = append(causes[key], cause)
		}
	}
	var lines []string
	for keys := range slices.Chunk(general, 5) {
		lines = append(lines, strings.Join(keys, " "))
	}
	for _, key := range slices.Sorted(maps.Keys(causes)) {
		for some := range slices.Chunk(causes[key], 3) {
			lines = append(lines, key+": "+strings.Join(some, ", "))
		}
	}
	out.list("needs", lines)
}
