package policy

import (
	"slices"
	"strings"
	"testing"
)

func TestAHostIsAddedToAFileOfAnyLayout(t *testing.T) {
	for _, text := range []string{
		"",
		"# mine",
		"# mine\r\n[net]\r\nallow_hosts = ['b.test']\r\n",
		"[workspace.'/w']\npreset = 'strict' # mine\n",
		"[workspace.'/w'.net] # mine\nmode = 'ask'\n[files]\ndeny = ['x']\n",
		"[workspace.'/w'.net]\nallow_hosts = [\n  'b.test', # mine\n]\n",
		"[workspace.'/w'.net]\nallow_hosts = []",
		"[workspace.'/w'.net]\nallow_hosts = 'b.test' # mine",
		"[workspace.'/w']\nnet.mode = 'ask' # mine\n",
		"[workspace.'/w']\nnet = {mode = 'ask'} # mine\n",
		"[workspace.'/other'.net]\nmode = 'ask' # mine\n",
		"{}",
		"// mine\n{\"preset\": \"strict\"}",
		`{"workspace": {"/w": {"net": {"allow_hosts": ["b.test"]}}}}`,
	} {
		edited, err := AddHost([]byte(text), "/w", "a.test:443")
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		file, err := LoadUser(write(t, string(edited)))
		equal(t, err, nil)
		again, _ := AddHost(edited, "/w", "a.test:443")
		isKept := func(part string) bool {
			return strings.Contains(text, part) == strings.Contains(string(edited), part)
		}
		if !slices.Contains(file.Workspaces["/w"].Net.AllowHosts, "a.test:443") || string(again) != string(edited) ||
			!isKept("mine") || !isKept("b.test") || !isKept("\r\n") {
			t.Errorf("%q became %q", text, edited)
		}
	}
	if edited, err := AddHost([]byte("nett = 1"), "/w", "a.test"); err == nil {
		t.Errorf("a damaged file became %q", edited)
	}
}
