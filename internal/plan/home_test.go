//go:build unix

package plan

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/policy"
)

func TestOnlyToolchainsAreOpenInHome(t *testing.T) {
	w := newWorld(t, "home/.nvm/nvm.sh", "home/jdk/bin/", "home/jdk/lib/jvm.cfg", "home/jdk/conf/", "home/venv/bin/",
		"home/venv/pyvenv.cfg", "home/venv/pip.conf=password=hush", "home/src/c/bin/", "home/src/c/include/",
		"home/src/c/.git/", "home/src/c/notes", "home/scripts/run", "home/scripts/.env", "home/bin/", "home/lib/",
		"home/.local/bin/", "home/.local/lib/", "home/.local/share/tool/", "home/sdk/", "home/go/bin/", "home/go/src/",
		"home/.npm-global/lib/node_modules/tool/cli.js",
		"home/.local/bin/tool->../../.npm-global/lib/node_modules/tool/cli.js",
		"home/.local/bin/notes->../../src/c/notes")
	testhost.Must(t, os.Chmod(w.path("home/.local/bin/tool"), 0o755))
	path := fmt.Sprintf("PATH=%[1]s:%[1]s/jdk/bin:%[1]s/src/c/bin:%[1]s/scripts:%[1]s/bin:%[1]s/.local/share", w.Home)
	w.Environ = []string{path, "VIRTUAL_ENV=" + w.path("home/venv"), "ANDROID_HOME=" + w.path("home/sdk"),
		"JAVA_HOME=" + w.Home}
	p := w.resolve(policy.Policy{})
	w.expect(p, map[string]Access{
		"home": OwnHome, "home/.nvm/nvm.sh": Read, "home/jdk/conf": Read, "home/venv/pyvenv.cfg": Read,
		"home/sdk": Read, "home/src/c/include": Read, "home/src/c/notes": Deny, "home/scripts/run": Read,
		"home/scripts/.env": Deny, "home/bin": Read, "home/lib": Deny, "home/.local/lib": Read,
		"home/.local/share/tool": OwnHome,
		"home/go/bin":            Read, "home/go/src": Deny, "home/.npm-global/lib/node_modules/other": Read,
	})
	if rule := p.Rules.At(w.path("home/venv/pip.conf")); rule.Kind != KindRedacted {
		t.Errorf("got %+v", rule)
	}
}

func TestToolchainsLoseTheirSecrets(t *testing.T) {
	w := newWorld(t, "home/.nvm/versions/node/v1/etc/npmrc=_auth=hush", "home/.profile=. ~/.oh-my-zsh/custom/a.sh",
		"home/.oh-my-zsh/custom/a.sh=A_TOKEN=hush", "home/py/bin/python3", "home/py/lib/", "home/other/bin/tool",
		"home/project/.venv/bin/python->$TOP/home/py/bin/python3",
		"home/project/env/bin/python->$TOP/home/other/bin/tool",
		"home/project/.env=\xff\xfeN\x00P\x00M\x00_\x00T\x00O\x00K\x00E\x00N\x00=\x00x\x00")
	w.Environ = []string{"HOME=" + w.Home, "VIRTUAL_ENV=" + w.path("home/project/env")}
	p := w.resolve(policy.Policy{})
	w.expect(p, map[string]Access{"home/py/lib": Read, "home/other/bin": Deny})
	for _, name := range []string{".nvm/versions/node/v1/etc/npmrc", ".oh-my-zsh/custom/a.sh", "project/.env"} {
		if rule := p.Rules.At(w.path("home/" + name)); len(rule.Secrets) == 0 {
			t.Errorf("%s: got %+v", name, rule)
		}
	}
}

func TestABareNameThatExistsOnlyDeeperIsNamed(t *testing.T) {
	w := newWorld(t, "home/project/sub/.env")
	w.options.TypedDenials = []string{".env", "later"}
	p := w.resolve(policy.Policy{Files: policy.Files{Deny: w.options.TypedDenials}})
	if len(p.Notices) != 1 || !strings.Contains(p.Notices[0].Text, "sub/.env readable") {
		t.Errorf("got %v", p.Notices)
	}
}

func TestSettingsAboveTheWorkspaceAreShown(t *testing.T) {
	w := newWorld(t, "home/src/app/", "home/src/.editorconfig", "home/.tool-versions", "home/src/.env")
	w.Dir = w.path("home/src/app")
	w.expect(w.resolve(policy.Policy{}), map[string]Access{
		"home/src/.editorconfig": Read, "home/.tool-versions": Read, "home/src/.env": Deny,
	})
}

func TestAnotherPersonsHomeIsClosedWhereverItIs(t *testing.T) {
	w := newWorld(t, "people/other/file", "people/shared")
	w.OtherHomes = []string{w.path("people/other")}
	w.expect(w.resolve(policy.Policy{}), map[string]Access{"people/other/file": Deny, "people/shared": Read})
	opened := policy.Policy{Files: policy.Files{Read: []string{w.path("people")}}}
	w.expect(w.resolve(opened), map[string]Access{"people/other/file": Read})
}

func TestACrowdedHomeGetsABoundedNumberOfRules(t *testing.T) {
	entries := []string{"home/zone/app/"}
	for i := range 2 * maxClosedEntries {
		entries = append(entries, fmt.Sprintf("home/file%d", i))
	}
	w := newWorld(t, entries...)
	w.Dir = w.path("home/zone/app")
	p := w.resolve(policy.Policy{})
	w.expect(p, map[string]Access{"home/file0": Deny, "home/file99": OwnHome, "home/zone": Deny})
}
