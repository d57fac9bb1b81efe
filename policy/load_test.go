package policy

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// write makes a file whose name says nothing about its format.
func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rules")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(tb testing.TB, path string) string {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestLoadHoweverSaved(t *testing.T) {
	for _, file := range []string{"full.toml", "full.json"} {
		text := read(t, filepath.Join("testdata", file))
		for name, saved := range map[string]string{
			"plain":    text,
			"BOM":      "\ufeff" + text,
			"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
			"CR":       strings.ReplaceAll(text, "\n", "\r"),
			"UTF-16LE": inUTF16(binary.LittleEndian, "\ufeff"+text),
			"UTF-16BE": inUTF16(binary.BigEndian, text),
		} {
			t.Run(file+" "+name, func(t *testing.T) {
				p, err := Load(write(t, saved))
				equal(t, err, nil)
				equal(t, p, full())
			})
		}
	}
}

func TestLoadHoweverTyped(t *testing.T) {
	variables := Policy{Env: Env{Set: map[string]string{"A": "1.10", "B": "true", "c": ""}}}
	limits := Policy{Limits: Limits{Pids: 1000, CPUs: 0.5}}
	for text, want := range map[string]Policy{
		`version = 1`:                                      {},
		`"$schema" = "x"`:                                  {},
		`files.deny = []`:                                  {},
		`files.deny = "*.{pem,key}"`:                       {Files: Files{Deny: []string{"*.{pem,key}"}}},
		`{"files": {"deny": "a"}}`:                         {Files: Files{Deny: []string{"a"}}},
		`files = {deny = ['C:\temp', "a,b",]}`:             {Files: Files{Deny: []string{`C:\temp`, "a,b"}}},
		"[env.set]\nA = 1.10\nB = true\nc = ''\n[env]":     variables,
		`{"env": {"set": {"A": 1.10, "B": true, "c":""}}}`: variables,
		"limits.pids = 1_000\nlimits.cpus = 5e-1":          limits,
		`{"limits": {"pids": "1000", "cpus": "0.5"}}`:      limits,
		`{"limits": {"pids": 1000.0, "cpus": 0.5}}`:        limits,
	} {
		t.Run(text, func(t *testing.T) {
			p, err := Load(write(t, text))
			equal(t, err, nil)
			equal(t, p, want)
		})
	}
}

// refusals are files with the line and the words of their error. No error may
// show "hunter2".
var refusals = []struct {
	text string
	line int
	want string
}{
	{"", 1, "empty"},
	{" \n# none\n", 1, "empty"},
	{"/* none */", 1, "empty"},
	{"future = 1\nversion = 2", 2, "version 2 is newer"},
	{`{"version": 0}`, 1, "version must be 1"},

	{"[files]\rdney = []", 2, "unknown key files.dney; did you mean files.deny?"},
	{"{\n\"Files\": {}}", 2, "did you mean files?"},
	{"[files]\nDeny = []", 2, "did you mean files.deny?"},
	{"[limit]", 1, "did you mean limits?"},
	{"allow-ptrace = true", 1, "did you mean allow.ptrace?"},
	{"allow-socket = 'a'", 1, "did you mean allow.sockets?"},
	{"pass_env = 'A'", 1, "did you mean env.pass?"},
	{"files.write-if-exists = 'a'", 1, "did you mean files.write_if_exists?"},
	{"timeout = '1s'", 1, "did you mean limits.timeout?"},
	{"report = true", 1, "--report does not shape the sandbox"},
	{"[net]\ndeny = 'a'", 2, "did you mean files.deny?"},
	{"[files]\npreset = 'strict'", 2, "did you mean preset, outside the table files?"},
	{`{"files.deny": []}`, 1, "deny inside the table files"},
	{"[env]\nTOKEN = 'hunter2'", 2, "did you mean env.set.TOKEN?"},
	{"workspace = 'a'", 1, "did you mean files.workspace?"},
	{"\n[workspace.'/a'.files]", 2, "belong in your own file"},

	{"[files]\ndeny = 'a'\ndeny = 'b'", 3, "deny is repeated"},
	{"[files]\n[net]\n[files]", 3, "files is repeated"},
	{"files.deny = 'a'\n[files]", 2, "files is repeated"},
	{"files = {}\nfiles.deny = 'a'", 2, "files is repeated"},
	{"[env.set]\n[env]\nset.A = 1", 3, "set is repeated"},
	{"{\"net\": {},\n\"n\\u0065t\": {}}", 2, "net is repeated"},
	{"{}\n{}", 2, "more text after"},
	{"preset = 'strict' x", 1, "expected newline"},
	{"{\"files\": {\n\"deny\": [", 2, "cut short"},
	{"files.deny = [\n'a'", 2, "incomplete"},
	{"[[files]]", 1, "not [[name]]"},

	{"net = 'host'", 1, "such as net.mode"},
	{"allow.ptrace = 'yes'", 1, "true or false, not a string"},
	{"files.deny = [\n'a',\n3]", 3, "each entry of files.deny must be a string"},
	{`{"files": {"deny": null}}`, 1, "not null"},
	{"files.deny = 'a, b'", 1, "write a list"},
	{"files.deny = ['']", 1, "a path is empty"},
	{"files.deny = [' ~/a']", 1, "ends with a blank"},
	{"files.workspace = ''", 1, "a path is empty"},
	{"preset = 'readonly'", 1, "workspace, read-only, strict"},
	{"net.allow_hosts = [\n'https://me:hunter2@example.com:8443/x']", 2, "write example.com:8443"},
	{"net.allow_hosts = 'a.test, b.test'", 1, "write a list"},
	{"net.deny_hosts = [80]", 1, "must be a string"},
	{"net.publish = ['0.0.0.0:80:80']", 1, "always the host's loopback"},
	{"net.forward = [70000]", 1, "not a port"},
	{"net.forward = true", 1, "must be a list"},
	{"limits.timeout = 30", 1, `such as "30s"`},
	{"limits.timeout = '30'", 1, "such as 30s"},
	{`{"limits": {"memory": 512}}`, 1, `such as "512MiB"`},
	{"limits.pids = 0", 1, "whole number"},
	{"limits.pids = 1.5", 1, "whole number"},
	{"limits.cpus = nan", 1, "number of processors"},

	{"env.pass = ['A=hunter2']", 1, "not the name of one variable"},
	{"env.pass = 'AWS_*'", 1, "not the name of one variable"},
	{"env.set = {'A=hunter2' = ''}", 1, "not the name of one variable"},
	{"env.set = ['A=hunter2']", 1, "a table of names and values"},
	{"env.set.A = ['hunter2']", 1, "env.set.A must be a string"},
	{`env.set.A = "hunter2\u0000"`, 1, "NUL"},
	{`env.set.A = "C:\temp\thunter2"`, 1, "Windows path"},

	{"env.set.A = hunter2", 1, "must be in quotes"},
	{"limits.timeout = 10m", 1, "must be in quotes"},
	{"files.deny = [~/a]", 1, "must be in quotes"},
	{`{"env": {"set": {"A": hunter2}}}`, 1, "must be in double quotes"},
	{`{preset: "strict"}`, 1, "must be in double quotes"},
	{`{"limits": {"timeout": 10m}}`, 1, "must be in double quotes"},
	{`{'preset': 'strict'}`, 1, "not single ones"},
	{`{"limits": {"cpus": Infinity}}`, 1, "finite"},
	{"preset = “strict”", 1, "typographic"},
	{"preset = \"strict”\n", 1, "typographic"},
	{"{\n“preset”: 1}", 2, "typographic"},
	{`files.deny = ["a”, “b"]`, 1, "typographic"},
	{`files.deny = "C:\Users"`, 1, "Windows path"},
	{`files.deny = "C:\temp"`, 1, "Windows path"},
	{`files.deny = "C:\"`, 1, "Windows path"},
	{`{"files": {"deny": "C:\src"}}`, 1, "Windows path"},
	{"preset\u00a0= 'strict'", 1, "no-break space"},
	{"// note\npreset = 'strict'", 1, "starts with #"},
	{"preset: strict", 1, "key = value"},
	{"```json\n{}\n```", 1, "Markdown"},

	{"a = " + strings.Repeat("[", 20) + strings.Repeat("]", 20), 1, "limit of 16 levels"},
	{"a = " + strings.Repeat("[", 20000), 1, "limit of 16 levels"},
	{strings.Repeat("a.", 20) + "a = 1", 1, "limit of 16 levels"},
	{`{"a":` + strings.Repeat("[", 20) + strings.Repeat("]", 20) + "}", 1, "limit of 16 levels"},
	{strings.Repeat(`{"a":`, 20000), 1, "limit of 16 levels"},
}

func TestLoadRefuses(t *testing.T) {
	for _, c := range refusals {
		t.Run(fmt.Sprintf("%.40s", c.text), func(t *testing.T) {
			path := write(t, c.text)
			p, err := Load(path)
			wantError(t, err, fmt.Sprintf("%s: line %d,", path, c.line), c.want)
			equal(t, p, Policy{})
			if err != nil && strings.Contains(strings.TrimPrefix(err.Error(), path), "hunter2") {
				t.Errorf("the error shows a value: %v", err)
			}
		})
	}
}

func TestLoadRefusesMissingAndOversized(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "missing"))
	equal(t, errors.Is(err, fs.ErrNotExist), true)
	_, err = Load(write(t, "{}"+strings.Repeat(" ", MaxFileSize)))
	wantError(t, err, "limit of 4 MiB")
}

func TestLoadUser(t *testing.T) {
	for _, path := range []string{
		filepath.Join(t.TempDir(), "missing"), filepath.Join(write(t, ""), "below-a-file"), write(t, ""),
		write(t, "# none\n"),
	} {
		file, err := LoadUser(path)
		equal(t, err, nil)
		equal(t, file, UserFile{})
	}
	want := UserFile{
		Policy:     Policy{Preset: PresetStrict},
		Workspaces: map[string]Policy{"~/a.b": {Files: Files{Deny: []string{"x"}}}, "/c": {Net: Net{Mode: NetHost}}},
	}
	for _, text := range []string{
		"preset = 'strict'\n[workspace.'~/a.b'.files]\ndeny = 'x'\n[workspace.'/c']\nnet.mode = 'host'",
		`{"preset": "strict", "workspace": {"~/a.b": {"files": {"deny": "x"}}, "/c": {"net": {"mode": "host"}}}}`,
	} {
		file, err := LoadUser(write(t, text))
		equal(t, err, nil)
		equal(t, file, want)
	}
}

func TestLoadUserRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"\n[workspace.'src/app']":                  "absolute or start with ~/",
		"\n[workspace.'~src']":                     "absolute or start with ~/",
		"\n[workspace.~/src]":                      "needs quotes",
		"\n[workspaces.'/a']":                      "did you mean workspace?",
		"[workspace]\n'/a' = 1":                    "must be a table",
		"[workspace.'/a']\nfiles.workspace = '/b'": "cannot set files.workspace",
		"[workspace.'/a']\nversion = 1":            "top of the file",
		"[workspace.'/a']\ndeny = 'b'":             "did you mean files.deny?",
		"[workspace.'/a']\n[workspace.'/a']":       "repeated",
	} {
		_, err := LoadUser(write(t, text))
		wantError(t, err, "line 2,", want)
	}
}

func TestLoadUserRefusesDanglingSymlink(t *testing.T) {
	link := filepath.Join(t.TempDir(), "policy.toml")
	if err := os.Symlink("moved", link); err != nil {
		t.Skipf("no symlinks here: %v", err)
	}
	_, err := LoadUser(link)
	wantError(t, err, link)
}

// FuzzParse checks that a text is either refused with its line, or gives a
// Policy that survives being written and read again.
func FuzzParse(f *testing.F) {
	f.Add(read(f, "testdata/full.toml"))
	f.Add(read(f, "testdata/full.json"))
	f.Add("[workspace.'~/a'.files]\ndeny = 'b'")
	for _, c := range refusals {
		if len(c.text) < 100 {
			f.Add(c.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse([]byte(text), userFile)
		if err != nil {
			wantError(t, err, "line ")
			return
		}
		data, err := json.Marshal(file.Policy)
		equal(t, err, nil)
		again, err := parse(data, namedFile)
		equal(t, err, nil)
		equal(t, again.Policy, file.Policy)
	})
}
