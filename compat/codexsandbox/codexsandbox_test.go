package codexsandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/policy"
)

func TestParse(t *testing.T) {
	for _, test := range []struct{ line, writable, args, refusal string }{
		{line: "-- -s x", args: "-s x"},
		{line: "ls -s disk-write-cwd", args: "ls -s disk-write-cwd"},
		{line: "--sandbox-permission=disk-write-folder=a=b -s disk-write-folder=~ ls", writable: "/w/a=b /w/~",
			args: "ls"},
		{line: "-s disk-write-platform-user-temp-folder ls", writable: "/tmp", args: "ls"},
		{line: "--full-auto -s network-full-access ls", writable: "/w", args: "ls"},
		{line: "--full-auto -s other ls", refusal: `unknown permission "other"`},
		{line: "-s disk-write-folder= ls", refusal: "needs a path"},
		{line: "-s", refusal: "needs a permission"},
		{line: "--sandbox-policy-cwd /w -- ls", refusal: "--sandbox-policy-cwd is of a later Codex"},
		{line: `/w {"mode":"read-only"} -- ls`, refusal: "of a later Codex"},
		{line: "--verbose ls", refusal: `unknown option "--verbose"`},
	} {
		got, err := Parse(strings.Fields(test.line), Place{Dir: "/w"})
		if test.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), test.refusal) {
				t.Errorf("%s: got %v, want %q", test.line, err, test.refusal)
			}
		} else if err != nil || !slices.Equal(got.Policy.Files.WriteIfExists, strings.Fields(test.writable)) ||
			!slices.Equal(got.Args, strings.Fields(test.args)) || got.Policy.Net.Mode != "" {
			t.Errorf("%s: got %+v, %v", test.line, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-s disk-write-folder=x --sandbox-permission network-full-access -- ls")
	f.Fuzz(func(t *testing.T, line string) {
		got, err := Parse(strings.Split(line, " "), Place{Dir: "/w"})
		opened := got.Policy.Net.Mode == policy.NetHost && !strings.Contains(line, "network-full-access") ||
			len(got.Policy.Files.WriteIfExists) > 0 && !strings.Contains(line, "write") &&
				!strings.Contains(line, "--full-auto")
		if err == nil && (opened || len(got.Args) == 0) {
			t.Errorf("got %+v", got)
		}
	})
}
