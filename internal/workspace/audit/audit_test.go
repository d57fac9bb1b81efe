//go:build unix

package audit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/policy"
	"github.com/cordon-sandbox/cordon/report"
)

// newCheckout returns a host that starts in sub, in a checkout that tracks .envrc but not .mcp.json.
func newCheckout(t *testing.T) hostfs.Host {
	testhost.NeedPrograms(t, "git")
	home, err := testhost.MkdirVisible()
	testhost.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	host := hostfs.Current(filepath.Join(home, "project/sub"))
	host.Home = home
	host.AccountHome = home
	host.Environ = nil
	testhost.Must(t, os.MkdirAll(host.Dir, 0o755))
	run(t, host, "git init -q; touch .envrc .mcp.json; git add .envrc")
	return host
}

// run runs a script at the top of the checkout, with no sandbox.
func run(t *testing.T, host hostfs.Host, script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Dir(host.Dir)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + host.Home}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func resolve(t *testing.T, host hostfs.Host) *plan.Plan {
	p, err := plan.Resolve(policy.Policy{}, host, plan.Options{})
	testhost.Must(t, err)
	return p
}

func audit(t *testing.T, host hostfs.Host, script string) []report.Notice {
	before, err := Before(resolve(t, host), nil)
	testhost.Must(t, err)
	run(t, host, script)
	return before.Notices()
}

func TestOrdinaryWorkGetsNoNotice(t *testing.T) {
	if notices := audit(t, newCheckout(t), "touch a; git add a; git init -q fresh"); len(notices) > 0 {
		t.Errorf("got %v", notices)
	}
}

func TestWhatTheHostWouldRunIsNamed(t *testing.T) {
	const changed = report.CodeExecutableChanged
	for script, c := range map[string]struct {
		code  report.Code
		names string
	}{
		"echo x >>.envrc":                                           {code: changed, names: ".envrc"},
		"mkdir .zed; touch .zed/b .zed/a":                           {code: changed, names: ".zed/a, .zed/b"},
		"git init -q r; git -C r config core.pager x":               {code: changed, names: "r/.git/config"},
		"mkdir .idea .zed; touch .zed/a; cd .idea; touch $(seq 11)": {code: changed, names: ".idea, .zed"},

		"git init -q sub": {code: report.CodeWorkspaceMoved,
			names: "project/sub"},
	} {
		notices := audit(t, newCheckout(t), script)
		if len(notices) != 1 || notices[0].Code != c.code || !strings.Contains(notices[0].Text, c.names) {
			t.Errorf("%s: got %v", script, notices)
		}
	}
}

func TestAddingSettingsToTheIndexDoesNotLiftTheirGuard(t *testing.T) {
	host := newCheckout(t)
	access := func() plan.Access { return resolve(t, host).Rules.At(filepath.Join(host.Dir, "../.mcp.json")).Access }
	notices := audit(t, host, "git add .mcp.json")
	if len(notices) != 1 || notices[0].Code != report.CodeStillGuarded || access() != plan.Read {
		t.Errorf("got %v, and access %v", notices, access())
	}
	run(t, host, "echo edited on the host >.mcp.json")
	if access() != plan.Write {
		t.Errorf("after the user's edit, the access is %v", access())
	}
}
