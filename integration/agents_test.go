//go:build linux && agents

package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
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
		provider := fmt.Sprintf(`model_providers.mock={name="mock",base_url=%q,env_key="CODEX_API_KEY"}`, api.url)
		args := []string{"-c", "model_provider=mock", "-c", provider, "-m", "mock"}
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
