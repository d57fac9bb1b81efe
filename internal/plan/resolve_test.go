//go:build unix

package plan

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
	"github.com/cordon-sandbox/cordon/landlock"
	"github.com/cordon-sandbox/cordon/policy"
)

// A world is a host whose files are in a temporary directory.
type world struct {
	t   *testing.T
	top string
	hostfs.Host
	options Options
}

// newWorld makes each entry: "dir/", "file", "file=content" or "link->target".
func newWorld(t *testing.T, entries ...string) *world {
	t.Helper()
	top, err := testhost.MkdirVisible()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(top) })
	w := &world{t: t, top: top}
	w.Host = hostfs.Host{
		Caller: Owner{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}, LandlockABI: landlock.ABIUnixPaths,
		HasListener: true,
		Home:        w.path("home"), AccountHome: w.path("home"), Dir: w.path("home/project"),
	}
	for _, entry := range append([]string{"home/project/"}, entries...) {
		name, content, _ := strings.Cut(strings.ReplaceAll(entry, "$TOP", top), "=")
		name, target, isLink := strings.Cut(name, "->")
		dir, base := filepath.Split(name)
		testhost.Must(t, os.MkdirAll(w.path(dir), 0o755))
		if isLink {
			testhost.Must(t, os.Symlink(target, w.path(name)))
		} else if base != "" {
			testhost.Must(t, os.WriteFile(w.path(name), []byte(content), 0o644))
		}
	}
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.top, name) }

func (w *world) resolve(p policy.Policy) *Plan {
	w.t.Helper()
	resolved, err := Resolve(p, w.Host, w.options)
	if err != nil {
		w.t.Fatal(err)
	}
	return resolved
}

func (w *world) refuse(p policy.Policy, want string) {
	w.t.Helper()
	if _, err := Resolve(p, w.Host, w.options); err == nil || !strings.Contains(err.Error(), want) {
		w.t.Errorf("got %v, want an error with %q", err, want)
	}
}

func (w *world) expect(p *Plan, want map[string]Access) {
	w.t.Helper()
	for name, access := range want {
		if rule := p.Rules.At(w.path(name)); rule.Access != access {
			w.t.Errorf("%s: got %+v, want access %v", name, rule, access)
		}
	}
}

func writing(paths ...string) policy.Policy {
	return policy.Policy{Files: policy.Files{Write: paths}}
}

func TestTheDefaultWorkspace(t *testing.T) {
	for name, c := range map[string]struct{ entry, want string }{
		"no checkout":         {"home/project/a/b/", "home/project/a"},
		"a repository":        {"home/project/.git/HEAD", "home/project"},
		"a linked worktree":   {"home/project/.git", "home/project"},
		"an empty .git":       {"home/project/.git/", "home/project/a"},
		"dotfiles in home":    {"home/.git/HEAD", "home/project/a"},
		"a checkout above it": {".git/HEAD", "home/project/a"},
	} {
		w := newWorld(t, "home/project/a/", c.entry)
		w.Dir = w.path("home/project/a")
		if got := w.resolve(policy.Policy{}).Workspace; got != w.path(c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestHomeAndRootAreWorkspacesOnlyByName(t *testing.T) {
	w := newWorld(t, "link->home")
	for _, dir := range []string{"/", w.Home, w.path("link"), w.top} {
		w.Dir = dir
		w.refuse(policy.Policy{}, "-w")
		w.expect(w.resolve(policy.Policy{Files: policy.Files{Workspace: w.Home}}), map[string]Access{"home/x": Write})
	}
}

func TestWritePaths(t *testing.T) {
	w := newWorld(t, "home/extra/", "home/file", "real/deep/", "home/link->../real/deep", "real/up/", "home/extra-not/")
	p := w.resolve(writing("~/extra", "../file", "~/link", "~/link/../up"))
	w.expect(p, map[string]Access{
		"home/extra/new": Write, "home/file": Write, "real/deep": Write, "real/up": Write, "home/extra-not": Deny,
		"home": OwnHome,
	})
	if rule := p.Rules.At(w.path("home/file")); rule.Origin != User || rule.IsDir {
		t.Errorf("got %+v", rule)
	}
	w.refuse(writing("absent"), "absent: no such file")
	w.refuse(writing(""), "empty")
	w.refuse(writing("/dev/null"), "sees of /dev")
}

func TestReadOnlyTakesBackWritesInAnyOrder(t *testing.T) {
	w := newWorld(t, "home/extra/")
	w.options.ReadOnly = true
	for _, p := range []policy.Policy{writing("/", "~/extra"), writing("~/extra", "/")} {
		w.expect(w.resolve(p), map[string]Access{"home": Read, "home/extra": Read})
	}
}

func TestALinkThatACommandCouldHaveMadeGrantsNothingNew(t *testing.T) {
	w := newWorld(t, "secret/", "home/project/out->$TOP/secret", "home/project/real/", "home/project/alias->real",
		"home/project/loop->loop", "extra/sub->$TOP/secret")
	w.refuse(writing("out"), "symbolic link")
	w.refuse(writing(w.path("extra/sub"), w.path("extra")), "symbolic link")
	w.refuse(writing("loop"), "too many levels")
	w.expect(w.resolve(writing("alias", "out", w.path("secret"))), map[string]Access{"secret": Write})
}

func TestALinkInACheckoutDoesNotMoveTheWorkspace(t *testing.T) {
	w := newWorld(t, "secret/", "repo/.git/HEAD", "repo/out->$TOP/secret", "repo/a/in->..",
		"home/project/out->$TOP/secret")
	w.CallerDir = w.Dir
	for _, link := range []string{"repo/out", "home/project/out"} {
		w.Dir = w.CallerDir
		w.refuse(policy.Policy{Files: policy.Files{Workspace: w.path(link)}}, "symbolic link")
		w.Dir = w.path(link)
		w.refuse(policy.Policy{}, "symbolic link")
	}
	w.Dir = w.path("repo/a/in")
	w.expect(w.resolve(policy.Policy{}), map[string]Access{"repo": Write})
}

func TestPrivateDirs(t *testing.T) {
	w := newWorld(t, "tmp/tools/", "tmp/other/", "tmp/link->$TOP/extra", "extra/", "home/project/tmp/")
	w.Environ = []string{"TMPDIR=" + w.path("tmp"), "PATH=relative:" + w.path("tmp/tools")}
	p := w.resolve(writing(w.path("tmp/link")))
	w.expect(p, map[string]Access{"tmp/other": Private, "tmp/tools/x": Read})
	if !slices.Contains(p.Links, Link{Path: w.path("tmp/link"), Target: w.path("extra")}) {
		t.Errorf("the links are %v", p.Links)
	}
	for dir, want := range map[string]Access{"home/project/tmp": Write, "home": OwnHome} {
		w.Environ = []string{"TMPDIR=" + w.path(dir)}
		w.expect(w.resolve(policy.Policy{}), map[string]Access{dir: want})
	}
}

func TestSocketsAreMaskedWhereLandlockCannotCloseThem(t *testing.T) {
	w := newWorld(t, "home/plain")
	t.Chdir(w.Home) // A socket's path must be short.
	listener, err := net.Listen("unix", "s")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	// The socket is listed under a name that it has lost.
	w.Sockets = func() ([]string, error) {
		return []string{w.path("home/plain"), w.path("home/gone")}, nil
	}
	open := policy.Policy{Files: policy.Files{Read: []string{"~"}}}
	w.expect(w.resolve(open), map[string]Access{"home/s": Read})
	w.LandlockABI--
	w.expect(w.resolve(open), map[string]Access{"home/s": Deny, "home/plain": Read, "home/gone": Read})
}

func TestEnvironment(t *testing.T) {
	w := newWorld(t, "home/.cache/", "home/go/pkg/", "home/.npm/", "home/.cargo/")
	w.options.Environ = []string{
		"Z=\xff", "A_TOKEN=1", "B_TOKEN=2", "Z=again", "SET=old", "PWD=/elsewhere", "CORDON_SANDBOX=stale",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Bearer x",
	}
	p := w.resolve(policy.Policy{Env: policy.Env{Pass: []string{"B_TOKEN"},
		Set: map[string]string{"SET": "", "C_TOKEN": "3"}}})
	want := []string{
		"Z=\xff", "B_TOKEN=2", "Z=again", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=cordon.scrubbed",
		"GIT_CONFIG_VALUE_0=true",
		"PWD=" + w.Dir, "C_TOKEN=3", "SET=", "CORDON_SANDBOX=container",
	}
	if got := p.Environ(policy.BackendContainer); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if !slices.Equal(p.Scrubbed, []string{"A_TOKEN", "GIT_CONFIG_VALUE_0"}) {
		t.Errorf("scrubbed %q", p.Scrubbed)
	}
	w.refuse(policy.Policy{Env: policy.Env{Pass: []string{"A=hush"}}}, `name at "A";`)
}
