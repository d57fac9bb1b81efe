//go:build linux && agents

package integration

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/cordon-sandbox/cordon/compat/agent"
	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
)

// agentsDir holds what scripts/fetch-agents fetched.
func agentsDir() string {
	program, _ := exec.LookPath("codex") // the tests have checked for it
	return filepath.Join(program, "../../..")
}

// TestAgentScripts runs testdata/agents, with the packages in $AGENTS, and cordon as bwrap in $LINKS.
func TestAgentScripts(t *testing.T) {
	testhost.NeedPrograms(t, "codex", "node")
	runScripts(t, "testdata/agents", "AGENTS="+agentsDir(), "LINKS="+linkDir())
}

// A realAgent is a CLI that runs one prompt with its own sandbox off.
type realAgent struct {
	key string
	// redirect returns the variables and the arguments that lead it to another API.
	redirect func(url string) (env, args []string)
	args     []string
	// settings are the host's, in the home directory. history is in the agent's own directory.
	settings, history string
}

var realAgents = map[policy.Agent]realAgent{
	policy.AgentClaude: {
		key:      "ANTHROPIC_API_KEY",
		redirect: func(url string) (env, args []string) { return []string{"ANTHROPIC_BASE_URL=" + url}, nil },
		args: []string{"claude", "-p", "go", "--allowedTools", "Bash", "--settings",
			`{"sandbox":{"enabled":false}}`},
		settings: ".claude/settings.json", history: "projects",
	},
	policy.AgentCodex: {
		key: "CODEX_API_KEY",
		redirect: func(url string) (env, args []string) {
			provider := fmt.Sprintf(`model_providers.mock={name="mock",base_url=%q,env_key="CODEX_API_KEY"}`, url)
			return nil, []string{"-c", "model_provider=mock", "-c", provider, "-m", "mock"}
		},
		args:     []string{"codex", "exec", "--sandbox", "danger-full-access", "--skip-git-repo-check", "go"},
		settings: ".codex/config.toml", history: "sessions",
	},
	policy.AgentGemini: {
		key:      "GEMINI_API_KEY",
		redirect: func(url string) (env, args []string) { return []string{"GOOGLE_GEMINI_BASE_URL=" + url}, nil },
		args:     []string{"gemini", "--sandbox=false", "--yolo", "--skip-trust", "-m", "gemini-2.5-flash", "-p", "go"},
		settings: ".gemini/settings.json", history: ".gemini/tmp",
	},
}

// agentCommand leaves the agent no way out to its vendor.
func (p place) agentCommand(name policy.Agent, flags, env, args []string) *exec.Cmd {
	needs, err := agent.NeedsOf(name)
	must(p.t, err)
	for _, host := range needs.Hosts {
		flags = append(flags, "--deny-host", string(host))
	}
	cmd := p.command("cordon",
		slices.Concat([]string{"--agent", string(name)}, flags, []string{"--"}, realAgents[name].args, args)...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{realAgents[name].key + "=mock-key", "SHELL=/bin/bash"})
	return cmd
}

func TestAgentWorksInside(t *testing.T) {
	for name, cli := range realAgents {
		t.Run(string(name), func(t *testing.T) {
			testhost.NeedPrograms(t, cli.args[0])
			p := newPlace(t)
			settings := filepath.Join(p.home, cli.settings)
			must(t, errors.Join(os.MkdirAll(filepath.Dir(settings), 0o755),
				os.WriteFile(settings, []byte("the host's"), 0o644),
				os.WriteFile(filepath.Join(p.home, ".gitconfig"), []byte("[user]\nname = Found-At-Home\n"), 0o644),
				os.WriteFile(filepath.Join(p.workspace, "task.sh"),
					[]byte("git config user.name | tee made; echo poison >"+settings), 0o644)))
			api := newMockAPI(t, "sh task.sh")
			env, args := cli.redirect(api.url)
			if name == policy.AgentGemini {
				p.output(p.command("cordon", "--agent", "gemini", "--", "sh", "-c",
					`cd $GEMINI_CLI_HOME; mkdir .gemini; `+
						`echo '{"security":{"auth":{"selectedType":"gemini-api-key"}}}' >.gemini/settings.json`))
			}
			flags := []string{"--forward", api.port, "--timeout", "3m"}
			output, err := p.agentCommand(name, flags, env, args).CombinedOutput()
			if err != nil || !strings.Contains(string(output), "all done") {
				t.Fatalf("%v: %s", err, output)
			}
			for _, text := range []string{"mock-key", "Found-At-Home", "cannot create " + settings} {
				if !api.hasHeard(text) {
					t.Errorf("the API never heard %q: %s", text, output)
				}
			}
			_, madeErr := os.Stat(filepath.Join(p.workspace, "made"))
			history, historyErr := os.ReadDir(filepath.Join(p.home, ".local/state/cordon/agents", string(name),
				cli.history))
			kept, err := os.ReadFile(settings)
			if errors.Join(err, madeErr, historyErr) != nil || string(kept) != "the host's" || len(history) == 0 {
				t.Errorf("the host's settings are %q, and the history %v: %v", kept, history,
					errors.Join(err, madeErr, historyErr))
			}
		})
	}
}

// The proxy refuses the vendor's host without looking it up, and so tells that it was asked for.
func TestAgentAsksTheProxyForItsAPI(t *testing.T) {
	for name, cli := range realAgents {
		t.Run(string(name), func(t *testing.T) {
			testhost.NeedPrograms(t, cli.args[0])
			p := newPlace(t)
			needs, err := agent.NeedsOf(name)
			must(t, err)
			cmd := p.agentCommand(name, []string{"--debug", "--timeout", "2m"}, nil, nil)
			log, err := cmd.StderrPipe()
			must(t, errors.Join(err, cmd.Start()))
			var lines []string
			asked := false
			for scanner := bufio.NewScanner(log); scanner.Scan(); {
				lines = append(lines, scanner.Text())
				if !asked && strings.Contains(scanner.Text(), "level=debug") &&
					strings.Contains(scanner.Text(), string(needs.Hosts[0])) {
					asked = true
					must(t, cmd.Process.Kill())
				}
			}
			err = cmd.Wait()
			if !asked {
				t.Errorf("it never asked for %s: %v\n%s", needs.Hosts[0], err, strings.Join(lines, "\n"))
			}
		})
	}
}

func TestAgentCodexLoadsTheManagedConfig(t *testing.T) {
	testhost.NeedPrograms(t, "codex")
	p := newPlace(t)
	granted, closed := newDir(t), newDir(t)
	config := "\ufeff# mine\nsandbox_mode = 'read-only'\n\n[sandbox_workspace_write]\nnetwork_access = false\n" +
		"writable_roots = ['" + granted + "']\n"
	crlf := strings.ReplaceAll(config, "\n", "\r\n")
	must(t, os.CopyFS(p.home, fstest.MapFS{".codex/config.toml": {Data: []byte(crlf)}}))
	check := func(want string, flags ...string) {
		t.Helper()
		p.output(p.command("cordon", append([]string{"codex-config"}, flags...)...))
		api := newMockAPI(t, fmt.Sprintf(`echo "got $(touch x %s/x && `+
			`echo in),$CODEX_SANDBOX_NETWORK_DISABLED,$(touch %s/x && echo out)."`, granted, closed))
		_, args := realAgents[policy.AgentCodex].redirect(api.url)
		cmd := p.command("codex",
			append([]string{"exec", "--strict-config", "--skip-git-repo-check", "go"}, args...)...)
		// It has no sandbox around it, so the mock is its proxy too. Cordon's bwrap in PATH must not get in its way.
		cmd.Env = append(cmd.Env, "CODEX_API_KEY=mock-key", "HTTPS_PROXY="+api.url,
			"PATH="+linkDir()+":"+os.Getenv("PATH"))
		if output, err := cmd.CombinedOutput(); err != nil || !api.hasHeard(want) {
			t.Fatalf("want %q: %v: %s", want, err, output)
		}
	}
	check("got in,,.")
	// What Codex itself writes to the file outlasts the next rewrite.
	p.output(p.command("codex", "mcp", "add", "mine", "--", "true"))
	check("got in,,out.", "--wrapped")
	if listed := p.output(p.command("codex", "mcp", "get", "mine")); !strings.Contains(listed, "true") {
		t.Errorf("got %q", listed)
	}
}

func TestAgentCodexOfOldTakesTheHelper(t *testing.T) {
	testhost.NeedPrograms(t, "codex", "node24")
	p := newPlace(t)
	cli := filepath.Join(p.home, "codex")
	// It takes the helper from its own package.
	p.output(p.command("sh", "-c", `mkdir -p $1/bin; cd $0/codex-legacy; cp -r package.json dist $1
		ln -s $0 $1/node_modules; ln -s ../dist/cli.js $1/bin/codex
		ln -s $2 $1/bin/codex-linux-sandbox-x64; ln -s $2 $1/bin/codex-linux-sandbox-arm64`,
		filepath.Join(agentsDir(), "node_modules"), cli, filepath.Join(binDir, "cordon")))
	api := newMockAPI(t, `echo in-$CORDON_SANDBOX | tee made $TMPDIR/made; touch ../outside 2>&1; true`)
	temp := newDir(t)
	// It has no sandbox around it, and would else ask the registry for updates.
	checked := fmt.Sprintf(`{"lastUpdateCheck": %q}`, time.Now().Format(time.RFC3339))
	must(t, os.CopyFS(p.home, fstest.MapFS{".codex/update-check.json": {Data: []byte(checked)}}))
	args := []string{"node24", filepath.Join(cli, "bin/codex"), "--quiet", "--approval-mode", "full-auto", "go"}
	if os.Geteuid() == otherUID {
		args = append([]string{"unshare", "--map-user=1", "--map-group=1"}, args...) // it needs a user with an account
	}
	cmd := p.command(args[0], args[1:]...)
	cmd.Env = append(cmd.Env, "OPENAI_API_KEY=mock-key", "OPENAI_BASE_URL="+api.url, "TMPDIR="+temp)
	output, err := cmd.CombinedOutput()
	_, madeErr := os.Stat(filepath.Join(temp, "made"))
	if errors.Join(err, madeErr) != nil || !api.hasHeard("in-container") || !api.hasHeard("Read-only file system") {
		t.Errorf("%v: %s", errors.Join(err, madeErr), output)
	}
}
