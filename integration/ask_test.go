//go:build linux

package integration

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// asking returns the arguments of a script under --net ask. Its function get prints the proxy's status for a URL.
// An allowed request goes to the host's own proxy, which answers each with 200.
func asking(t *testing.T, script string) []string {
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(upstream.Close)
	const get = `get() { curl -s -o /dev/null -w "$1=%{http_code}\n" http://$1/; }; `
	return []string{"http_proxy=" + upstream.URL, "cordon", "--net", "ask", "--deny-host", "bad.test", "--",
		"sh", "-c", get + script}
}

func TestAPersonIsAskedOnTheTerminal(t *testing.T) {
	testhost.NeedPrograms(t, "curl")
	onEachBackend(t, func(t *testing.T, p place) {
		cmd := p.command("env", asking(t, "get bad.test; get 10.0.0.1; get a.test; get a.test; get a.test:81; "+
			"get a.test:81; get b.test; read line; echo read=$line")...)
		s := onTerminal(t, cmd)
		before := s.expect("connect to a.test:80?")
		if strings.Count(before, "=403\r\n") != 2 || strings.Count(before, "cordon: denied: connect") != 2 {
			t.Errorf("want two refusals and their notices before the first question, got %q", before)
		}
		s.press("y\r")
		s.expect("a.test=200\r\na.test=200")
		s.expect("connect to a.test:81?")
		s.press("\r")
		s.expect("=403\r\n")
		s.expect("=403\r\n")
		s.expect("connect to b.test:80?")
		s.press("a\r")
		s.expect("b.test=200")
		s.press("mine\r")
		s.expect("read=mine")
		must(t, cmd.Wait())

		saved, err := os.ReadFile(filepath.Join(p.home, ".config", "cordon", "policy.toml"))
		must(t, err)
		if got := p.output(p.command("env", asking(t, "get b.test")...)); got != "b.test=200" || !s.isCooked() ||
			strings.Contains(string(saved), "a.test") {
			t.Errorf("a later run got %q, by the policy %q", got, saved)
		}
	})
}

func TestASecondTerminalAnswersForAFullScreenProgram(t *testing.T) {
	testhost.NeedPrograms(t, "curl")
	onEachBackend(t, func(t *testing.T, p place) {
		cmd := p.command("env", asking(t, "stty -icanon; echo y | cordon ask; get a.test")...)
		first := onTerminal(t, cmd)
		first.expect("answered from outside")
		first.expect("waits to connect to a.test:80; answer with `cordon ask`")
		first.press("n\r")

		asker := p.command("cordon", "ask")
		second := onTerminal(t, asker)
		second.expect("connect to a.test:80?")
		second.press("y\r")
		first.expect("a.test=200")
		second.press("\x04")
		must(t, cmd.Wait())
		must(t, asker.Wait())
	})
}
