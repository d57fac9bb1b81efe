package portable

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

func TestTheSystemsProgramsWork(t *testing.T) {
	const pools = `import concurrent.futures as c, multiprocessing as m
with m.Manager(), c.ProcessPoolExecutor(1) as pool: print(pool.submit(str, "works").result())`
	for name, args := range map[string][]string{
		"mktemp":        {"--", "sh", "-ec", `cd "$(mktemp -d)"; echo works | tee "$(mktemp -t a)"`},
		"here-document": {"--", "zsh", "-fc", "cat <<END\nworks\nEND"},
		"Claude's tmp":  {"--", "sh", "-ec", `mkdir "$CLAUDE_CODE_TMPDIR/claude"; echo works`},
		"xcrun's shims": {"--", "sh", "-ec", "/usr/bin/git --version >/dev/null; echo works"},
		"pools":         {"--", "python3", "-c", pools},
		"configd":       {"--allow-host", "a.invalid", "--", "sh", "-ec", "scutil --proxy >/dev/null; echo works"},
		"certificates":  {"--allow-host", "a.invalid", "--", "sh", "-ec", `grep -q BEGIN "$SSL_CERT_FILE"; echo works`},
	} {
		cmd := exec.Command(os.Getenv(testhost.BinaryVariable), append([]string{"--quiet"}, args...)...)
		if output, err := cmd.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != "works" {
			t.Errorf("%s: %v: %s", name, err, output)
		}
	}
}
