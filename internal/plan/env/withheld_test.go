package env

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestWithheld(t *testing.T) {
	place := "XDG_CONFIG_HOME=" + t.TempDir()
	for name, test := range map[string]struct {
		// ancestors has each one's variables besides HOME, from the parent upwards.
		ancestors []string
		want      []string
	}{
		"the client has more":   {[]string{place + "|https_proxy=p:1|TOKEN=x"}, []string{place, "https_proxy=p:1"}},
		"behind a launcher":     {[]string{"_=/bin/sh|SHLVL=1", place}, []string{place}},
		"the client lacks it":   {[]string{"TOKEN=x", place}, nil},
		"the server has one":    {[]string{"KUBECONFIG=/k"}, nil},
		"another home":          {[]string{"HOME=/other|" + place}, nil},
		"nothing is held back":  {[]string{"_=x", "_=y"}, nil},
		"an entry with no name": {[]string{"=/x"}, nil},
	} {
		read := func(pid int) (int, []string) {
			if pid >= len(test.ancestors) {
				return 0, nil
			}
			return pid + 1, append(strings.Split(test.ancestors[pid], "|"), "HOME=/h")
		}
		if got := withheld([]string{"HOME=/h", "KUBECONFIG="}, 0, read); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestReadProcess(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no call for another process's environment")
	}
	parent, environ := readProcess(os.Getpid())
	if parent != os.Getppid() || Get(environ, "PATH") != os.Getenv("PATH") {
		t.Errorf("got the parent %d and the PATH %q", parent, Get(environ, "PATH"))
	}
}
