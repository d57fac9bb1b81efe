//go:build unix

package seatbelt

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

func TestMktempUsesThePrivateFolderUnlessItIsGivenAnother(t *testing.T) {
	scratch, other := t.TempDir(), t.TempDir()
	testhost.Must(t, writePrograms(scratch))
	for script, want := range map[string]string{
		"mktemp": scratch + "/tmp.", `d=$(mktemp -dq); cd "$d"; echo "$d"`: scratch + "/tmp.",
		`mktemp -d -t "a b"`: scratch + "/a b.", `mktemp "$0/x.XXXXXXXXXX"`: other + "/x.",
	} {
		cmd := exec.Command("/bin/sh", "-ec", script, other)
		cmd.Env = environ(&plan.Plan{}, scratch, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + scratch})
		output, err := cmd.CombinedOutput()
		if err != nil || !regexp.MustCompile(`^`+regexp.QuoteMeta(want)+`\w{10}\n$`).Match(output) {
			t.Errorf("%s: got %s, %v", script, output, err)
		}
	}
}

func TestTheNetworksVariablesKeepTheUsersValues(t *testing.T) {
	p := &plan.Plan{Routes: plan.Routes{ProxyPort: 1}}
	got := environ(p, "/s", []string{"SSL_CERT_FILE=/mine", "JAVA_TOOL_OPTIONS=-Xmx1g"})
	for name, want := range map[string]string{
		"SSL_CERT_FILE": "/mine", "JAVA_TOOL_OPTIONS": "-Xmx1g -Djava.net.preferIPv4Stack=true", "TMPPREFIX": "/s/zsh",
	} {
		if env.Get(got, name) != want {
			t.Errorf("%s is %q", name, env.Get(got, name))
		}
	}
	if offline := strings.Join(environ(&plan.Plan{}, "/s", nil), " "); strings.Contains(offline, "JAVA") {
		t.Errorf("with no port, got %s", offline)
	}
}
