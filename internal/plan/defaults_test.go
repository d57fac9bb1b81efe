//go:build unix

package plan

import (
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/plan/env"
	"github.com/cordon-sandbox/cordon/policy"
)

func TestPrecedence(t *testing.T) {
	w := newWorld(t, "home/.ssh/id", "home/.ssh/hosts", "home/.aws/c", "home/project/a/b/c/", "home/project/both/",
		"home/project/.git/config", "home/project/.git/hooks/", "home/project/hidden/.git/config", "home/.cache/")
	w.expect(w.resolve(policy.Policy{Files: policy.Files{
		Read: []string{"~/.ssh/hosts", "a", "~/.aws", "both"}, Write: []string{"a/b", "both", ".git/config"},
		Deny: []string{"a/b/c", "hidden"}, Cow: []string{"~"},
	}}), map[string]Access{
		"home/.ssh/id": Deny, "home/.ssh/hosts": Read, "home/.aws/c": Read, "home/other": Cow, "home/.cache/x": Cache,
		"home/project/a/x": Read, "home/project/a/b/x": Write, "home/project/a/b/c/x": Deny, "home/project/both": Read,
		"home/project/.git/config": Write, "home/project/.git/hooks": Read, "home/project/hidden/.git/config": Deny,
	})
}

func TestADefaultNeverOpensWhatTheUserDenied(t *testing.T) {
	w := newWorld(t, "home/.cache/x", "home/.npmrc=_auth=hush", "home/.npm/")
	p := w.resolve(policy.Policy{Files: policy.Files{Deny: []string{"~"}}})
	w.expect(p, map[string]Access{"home/.cache/x": Deny, "home/.npmrc": Deny, "home/.npm": Deny, "home/project": Write})
	if cache := env.Get(p.Env, "XDG_CACHE_HOME"); p.Rules.At(cache).Access != Write {
		t.Errorf("the cache is at %q", cache)
	}
}

func TestCredentialsAreFoundWhereverTheyAre(t *testing.T) {
	w := newWorld(t, "dotfiles/aws/c", "home/.aws->$TOP/dotfiles/aws", "dotfiles/key",
		"home/.ssh/id->$TOP/dotfiles/key", "dotfiles/vimrc",
		"xdg/gh/", "home/.config/gh/", "kube/a", "kube/b", "account/.netrc")
	w.AccountHome = w.path("account")
	w.Environ = []string{"XDG_CONFIG_HOME=" + w.path("xdg"),
		"KUBECONFIG=" + w.path("kube/a") + ":" + w.path("kube/b"), "GNUPGHOME=" + w.Home}
	w.expect(w.resolve(policy.Policy{}), map[string]Access{
		"dotfiles/aws/c": Deny, "dotfiles/key": Deny, "xdg/gh": Deny, "home/.config/gh": Deny, "kube/a": Deny,
		"kube/b":         Deny,
		"account/.netrc": Deny, "dotfiles/vimrc": Read, "home": OwnHome,
	})
}

func TestCachesFollowTheirToolsSettings(t *testing.T) {
	w := newWorld(t, "mod/", "npm/", "cargo/credentials.toml", "home/.npmrc=cache=$TOP/npm",
		"home/.config/go/env=GOMODCACHE=$TOP/mod", "home/project/build/")
	w.Environ = []string{"CARGO_HOME=" + w.path("cargo"), "GOCACHE=" + w.path("home/project/build"),
		"UV_CACHE_DIR=" + w.path("absent")}
	p := w.resolve(policy.Policy{})
	w.expect(p, map[string]Access{"mod": Cache, "npm": Cache, "cargo": Cache, "cargo/credentials.toml": Deny,
		"home/project/build": Write})
	for _, c := range []struct {
		env      []string
		name     string
		redirect bool
	}{
		{env: p.Env, name: "UV_CACHE_DIR", redirect: true},
		{env: p.Env, name: "GOCACHE"},
		{env: p.Env, name: "CARGO_HOME"},
		{env: p.Environ("", w.path("cargo")), name: "CARGO_HOME", redirect: true},
	} {
		if value := env.Get(c.env, c.name); strings.HasPrefix(value, string(p.State)) != c.redirect {
			t.Errorf("%s is %q", c.name, value)
		}
	}
}

func TestAPlantedLinkCannotTurnReadIntoAGrant(t *testing.T) {
	w := newWorld(t, "home/.ssh/id", "home/project/docs/a.md", "home/project/docs/b.md->$TOP/home/.ssh/id",
		"home/project/keys->$TOP/home/.ssh")
	read := func(path string) policy.Policy { return policy.Policy{Files: policy.Files{Read: []string{path}}} }
	w.expect(w.resolve(read("**/*.md")), map[string]Access{"home/project/docs/a.md": Read, "home/.ssh/id": Deny})
	for _, path := range []string{"docs/b.md", "keys", "keys/i*"} {
		w.refuse(read(path), "symbolic link")
	}
}

func TestAWildcardDoesNotOpenAStore(t *testing.T) {
	w := newWorld(t, "home/.ssh/id", "home/.ssh/id.pub", "home/.netrc")
	w.expect(w.resolve(policy.Policy{Files: policy.Files{Read: []string{"~/.*", "~/.ssh/*.pub"}}}),
		map[string]Access{"home/.ssh/id": Deny, "home/.netrc": Deny, "home/.ssh/id.pub": Read})
}

func TestANameWithBracketsIsNoPattern(t *testing.T) {
	w := newWorld(t, "home/[p]{/app/[id]/x", "home/[p]{/a.key")
	w.Dir = w.path("home/[p]{")
	w.expect(w.resolve(policy.Policy{Files: policy.Files{Deny: []string{"app/[id]", w.Dir + "/*.key"}}}),
		map[string]Access{"home/[p]{/app/[id]/x": Deny, "home/[p]{/a.key": Deny, "home/[p]{/app": Write})
}

func TestBadRulesAreNamed(t *testing.T) {
	w := newWorld(t, "home/project/file", "home/.local/state/cordon/")
	for want, files := range map[string]policy.Files{
		"--cow absent: no such": {Cow: []string{"absent"}},
		"must be a folder":      {Cache: []string{"file"}},
		"not a valid pattern":   {Deny: []string{"**/[a"}},
		"expands only ~":        {Deny: []string{"$HOME/x"}},
		"no program could run":  {Deny: []string{"/"}},
		"is denied":             {Deny: []string{"."}},
		"state folder":          {Write: []string{"~/.local/state/cordon"}},
	} {
		w.refuse(policy.Policy{Files: files}, want)
	}
	w.expect(w.resolve(policy.Policy{Files: policy.Files{WriteIfExists: []string{"~/absent"},
		CowIfExists: []string{"~/absent"}}}), map[string]Access{"home/absent": OwnHome})
}
