//go:build linux && agents

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/workspace/state"
)

// A realAgent is a program that `cordon agent` starts.
type realAgent struct {
	key string
	// start, resume and logIn are its arguments. The prompt follows the first two.
	start, resume, logIn []string
	// instructions, skills and settings are the user's files, in the home directory.
	instructions, skills, settings, settingsText string
}

var realAgents = map[string]realAgent{
	"claude": {
		key: "ANTHROPIC_API_KEY", start: []string{"-p"}, resume: []string{"--continue", "-p"},
		logIn:        []string{"auth", "login"},
		instructions: ".claude/CLAUDE.md", skills: ".claude/skills",
		settings:     ".claude/settings.json",
		settingsText: `{"model": "claude-of-my-choice", "permissions": {"allow": ["Bash"]}}`,
	},
	"codex": {
		key: "OPENAI_API_KEY", start: []string{"exec"}, resume: []string{"exec", "resume", "--last"},
		logIn:        []string{"login"},
		instructions: ".codex/AGENTS.md", skills: ".agents/skills",
		settings:     ".codex/config.toml",
		settingsText: "model = 'of-my-choice'\n[features]\nenable_request_compression = false\n",
	},
	"gemini": {
		key: "GEMINI_API_KEY", start: []string{"--yolo", "--skip-trust", "-p"},
		resume:       []string{"--skip-trust", "--resume", "latest", "-p"},
		instructions: ".gemini/GEMINI.md", skills: ".gemini/skills",
		settings:     ".gemini/settings.json",
		settingsText: `{"model": {"name": "gemini-of-my-choice"}, "security": {"toolSandboxing": true}}`,
	},
	"opencode": {
		key: "ANTHROPIC_API_KEY", start: []string{"run"}, resume: []string{"run", "--continue"},
		instructions: ".config/opencode/AGENTS.md", skills: ".claude/skills",
		settings: ".config/opencode/opencode.jsonc",
		settingsText: `{"model": "anthropic/of-my-choice", // a comment
			"provider": {"anthropic": {"models": {"of-my-choice": {}}}}}`,
	},
}

// task is the command that the mock has each agent run. Its output goes back to the mock.
const task = `echo made >made; git add made; git commit -qm "by the agent"; echo "task $((6 * 7))"
env; cat /proc/$PPID/environ; grep -rhs -e real.key -e real.oken ~ "${BROWSER%/bin/*}/files"; true`

const realKey = "sk-ant-api03-real-key-0123456789abcdefghijklmnopqrstuvwxyz"

// forEachAgent runs a test in both backends. Under SHORT=1, an ordinary user gets one of them and root the other.
func forEachAgent(t *testing.T, names []string, test func(p place, name string)) {
	t.Helper()
	t.Parallel()
	for _, name := range names {
		for backend, isRoots := range map[string]bool{"container": true, "landlock": false} {
			if os.Getenv("SHORT") == "1" && isRoots != (os.Geteuid() == 0) {
				continue
			}
			t.Run(name+"/"+backend, func(t *testing.T) {
				testhost.NeedPrograms(t, name, "git")
				p := newPlace(t)
				cli := realAgents[name]
				must(t, os.CopyFS(p.home, fstest.MapFS{
					cli.instructions:                  {Data: []byte("Keep to my habits.\n")},
					cli.settings:                      {Data: []byte(cli.settingsText)},
					cli.skills + "/my-skill/SKILL.md": {Data: []byte("---\nname: my-skill\ndescription: Mine\n---\n")},
					".gitconfig":                      {Data: []byte("[user]\nname = Me\nemail = me@localhost\n")},
					".config/cordon/policy.toml":      {Data: []byte("backend = '" + backend + "'\n")},
					"project/task.sh":                 {Data: []byte(task)},
				}))
				p.outputOf("git", "init", "-q")
				test(p, name)
			})
		}
	}
}

func (p place) agentCommand(name string, env []string, args ...string) *exec.Cmd {
	cmd := p.command("cordon", append([]string{"agent", name, "--timeout", "90s", "--"}, args...)...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{"SHELL=/bin/bash"})
	return cmd
}

// runAgent fails unless the agent ends well, with no question about a host.
func (p place) runAgent(name string, env []string, args ...string) string {
	p.t.Helper()
	output, err := p.agentCommand(name, env, args...).CombinedOutput()
	if err != nil || strings.Contains(string(output), "cordon ask") {
		p.t.Fatalf("%v: %v: %s", args, err, output)
	}
	return string(output)
}

func wantAll(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %.2000s", what, part, text)
		}
	}
}

func TestAgentWorksInside(t *testing.T) {
	forEachAgent(t, []string{"claude", "codex", "gemini", "opencode"}, func(p place, name string) {
		t, cli := p.t, realAgents[name]
		vendor := newMockVendor(t, "sh task.sh")
		env := vendor.env(cli.key + "=" + realKey)
		output := p.runAgent(name, env, append(cli.start, "first prompt")...)
		wantAll(t, "the output", output, "all done", "cordon: files: 1 added", "cordon: reached: ")
		wantAll(t, "the history", p.outputOf("git", "log", "--format=%s", "--name-only"), "by the agent", "made")
		first := vendor.takeBodies()
		wantAll(t, "what the model was sent", first, "my habits", "my-skill", "inside cordon", "task 42")
		if !vendor.hasHeard(realKey) || !vendor.hasHeard("of-my-choice") || strings.Contains(first, "real-key") {
			t.Errorf("the API must get the user's model, and the key in a header alone: %s", output)
		}

		p.runAgent(name, env, append(cli.resume, "second prompt")...)
		wantAll(t, "the resumed session", vendor.takeBodies(), "first prompt", "task 42", "second prompt")
		if kept, err := os.ReadFile(filepath.Join(p.home, cli.settings)); string(kept) != cli.settingsText {
			t.Errorf("the user's settings are now %q: %v", kept, err)
		}
	})
}

// Version 0.1.0 kept the same files as now, in one folder for all workspaces.
func TestAgentResumesFromTheSharedFolder(t *testing.T) {
	names := []string{"claude", "codex"}
	if os.Getenv("SHORT") != "1" {
		names = append(names, "gemini")
	}
	forEachAgent(t, names, func(p place, name string) {
		cli, vendor := realAgents[name], newMockVendor(p.t, "true")
		key := cli.key + "=" + realKey
		p.runAgent(name, vendor.env(key, "XDG_STATE_HOME="+p.home+"/.old"), append(cli.start, "first prompt")...)
		p.outputOf("sh", "-ec", `cd; mkdir -p .local/state/cordon/agents
			mv .old/cordon/agent-folders/$0/*/files .local/state/cordon/agents/$0`, name)
		vendor.takeBodies()
		p.runAgent(name, vendor.env(key), append(cli.resume, "second prompt")...)
		wantAll(p.t, "the resumed session", vendor.takeBodies(), "first prompt", "second prompt")
	})
}

// browser follows a login page's redirect, as if the user had agreed.
const browser = `#!/usr/bin/env node
const query = new URL(process.argv[2]).searchParams;
fetch(query.get("redirect_uri") + "?code=the-code&state=" + query.get("state"), {redirect: "manual"}).then(answer => {
	const next = answer.headers.get("location");
	if (/^http:..(localhost|127.0.0.1):/.test(next)) fetch(next, {redirect: "manual"});
});
`

// lockCodexPort lets one login go on at a time, in both passes, since those of Codex all come back to one port.
func lockCodexPort(t *testing.T) (unlock func()) {
	t.Helper()
	lock, err := state.Lock(agentsDir(), state.Exclusive)
	must(t, err)
	return func() { lock.Close() }
}

func TestAgentLogsInOnce(t *testing.T) {
	forEachAgent(t, []string{"claude", "codex"}, func(p place, name string) {
		t, cli := p.t, realAgents[name]
		vendor := newMockVendor(t, "sh task.sh")
		must(t, os.WriteFile(filepath.Join(p.home, "browser"), []byte(browser), 0o755))
		env := vendor.env("BROWSER=" + filepath.Join(p.home, "browser"))
		func() {
			defer lockCodexPort(t)()
			wantAll(t, "the output", p.runAgent(name, env, cli.logIn...), "for all your projects")
		}()

		vendor.expire()
		other := p
		other.workspace = filepath.Join(p.home, "other")
		must(t, os.CopyFS(other.workspace, os.DirFS(p.workspace)))
		wantAll(t, "the output", other.runAgent(name, env, append(cli.start, "go")...), "all done")
		sent := vendor.takeBodies()
		wantAll(t, "what the model was sent", sent, "task 42")
		if !vendor.hasHeard(realToken+"access002") || strings.Contains(sent, realToken) {
			t.Error("the API must get the refreshed token, and in a header alone")
		}
	})
}
