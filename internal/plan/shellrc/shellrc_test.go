package shellrc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
	"github.com/cordon-sandbox/cordon/internal/plan/env"
)

func TestTheScannerFollowsFilesAndPaths(t *testing.T) {
	home := t.TempDir()
	testhost.Must(t, os.Mkdir(filepath.Join(home, "d"), 0o755))
	for _, name := range []string{"a", "b", "my file", "d/x", "d/y"} {
		testhost.Must(t, os.WriteFile(filepath.Join(home, name), nil, 0o644))
	}
	for text, want := range map[string]string{
		`[ -s "$HOME/a" ] && \. "$HOME/a"  # source ~/b`:            "a",
		"if true; then source ~/a; . ${HOME}/missing; fi\r\n":       "a",
		`source "${UNSET:-$HOME}/my file"`:                          "my file",
		"D=~/d\nfor f in $D/*; do\n . \"$f\"\ndone":                 "d/x d/y",
		`for file in ~/{a,b,c}; do source "$file"; done`:            "a b",
		`source "$(dirname ~/a)/a"; . relative; echo source ~/a`:    "",
		`export PATH="$HOME/one:$PATH":~/two`:                       "+one +two",
		`path=(~/one $path); path+=("$HOME/two")`:                   "+one +two",
		"set -gx PATH ~/one $PATH\nfish_add_path -p $HOME/two":      "+one +two",
		"\ufeffexport SDK=\"$HOME/sdk\" X=1\nPATH=$SDK/bin:$PATH\n": "+sdk/bin",
		"path=(\n  ~/one # mine\n  $path\n)\n. ~/a":                 "a +one",
		"pathadd ~/one; realpath ~/b; source_if_exists \\\n ~/a":    "a +one",
		"for d in ~/one ~/two; do PATH=$d/bin:$PATH; done":          "+one/bin +two/bin",
		"for f in x y\ndo . ~/d/$f; done":                           "d/x d/y",
		`. "$(dirname "${BASH_SOURCE[0]}")/x"; source ${0:A:h}/y`:   "d/x d/y",
	} {
		var got []string
		s := &Scanner{Environ: []string{"HOME=" + home, "PATH=/usr/bin"}}
		s.Source = func(path, _ string) { got = append(got, strings.TrimPrefix(path, home+"/")) }
		s.Scan(filepath.Join(home, "d", "rc"), text)
		for _, dir := range s.Dirs {
			got = append(got, "+"+strings.TrimPrefix(dir, home+"/"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestAComputedValueLeavesAVariableAlone(t *testing.T) {
	s := &Scanner{Environ: []string{"HOME=/h", "NVM_DIR=/mine"}}
	s.Scan("/h/rc", "export NVM_DIR=\"$(echo /x)\" SDK=$HOME/sdk\n")
	got := []string{env.Get(s.Environ, "NVM_DIR"), env.Get(s.Environ, "SDK")}
	if !slices.Equal(got, []string{"/mine", "/h/sdk"}) {
		t.Errorf("got %q", got)
	}
}
