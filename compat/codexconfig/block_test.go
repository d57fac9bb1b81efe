package codexconfig

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

const block = beginMarker + "\nsandbox_mode = \"workspace-write\"\nsandbox_workspace_write.network_access = true\n" +
	endMarker + "\n"

// rewrites give what follows the block. An empty want means that nothing changes.
var rewrites = []struct{ name, text, want string }{
	{name: "empty"},
	{name: "no final newline", text: "model = 'm'"},
	{name: "profiles", text: "# notes\n\n[profiles.safe]\nsandbox_mode = 'read-only'\n" +
		"[profiles.safe.sandbox_workspace_write]\nnetwork_access = false\n"},
	{name: "look-alikes", text: "sandbox_mode_x = 1\nSandbox_Mode = 2\n" +
		"\"sandbox_workspace_write.network_access\" = 3\n# sandbox_mode = 'x'\n" +
		"[sandbox_workspace_write_old]\nnetwork_access = false\n"},
	{name: "in strings",
		text: "a = '''\nsandbox_mode = 'x'\n[sandbox_workspace_write]\n" + beginMarker + "\n'''\nb = [\n['x'],\n]\n"},
	{name: "subtable", text: "[sandbox_workspace_write.more]\nnetwork_access = 1\n"},
	{"older lines", "sandbox_mode = 'a'\nmodel = 'm'\n  'sandbox_mode'='''\nb''' # why\n", "model = 'm'\n# why\n"},
	{"dotted", "sandbox_workspace_write . network_access = false\nsandbox_workspace_write.writable_roots = []\n",
		"sandbox_workspace_write.writable_roots = []\n"},
	{
		"table",
		"model = 'm'\n\n[ \"sandbox_workspace_write\" ] # head\nnetwork_access = false\n# roots\n" +
			"  writable_roots = [\n  '/a', # one\n]\n\n# next\n[tui]\nx = 1\n",
		"# head\n# roots\nsandbox_workspace_write.writable_roots = [\n  '/a', # one\n]\nmodel = 'm'\n\n\n# next\n" +
			"[tui]\nx = 1\n",
	},
	{"table at the end", "[tui]\nx = 1\n[sandbox_workspace_write]\nexclude_slash_tmp = true",
		"sandbox_workspace_write.exclude_slash_tmp = true\n[tui]\nx = 1\n"},
	{"inline table", "sandbox_workspace_write = { network_access = false, writable_roots = ['/a'] } # c\n",
		"# c\nsandbox_workspace_write.writable_roots = ['/a']\n"},
	{"comments in an inline table", "sandbox_workspace_write = {\n# c\nexclude_slash_tmp = true, # d\n# e\n# f\n}\n",
		"# c\nsandbox_workspace_write.exclude_slash_tmp = true\n# d\n# e\n# f\n"},
	{
		"comments around the table",
		"[a]\n\n# above\n[sandbox_workspace_write]\nx = 1\n# y = 2\n\n[b]\n",
		"# above\nsandbox_workspace_write.x = 1\n# y = 2\n[a]\n\n\n[b]\n",
	},
	{"a key that Codex put in the block", strings.Replace(block, endMarker, "model = 'm'\n"+endMarker, 1),
		"model = 'm'\n"},
	{"a block that was moved and torn", "a = 1\n" + beginMarker + "\nsandbox_mode = 'x'\nb = 2\n", "a = 1\nb = 2\n"},
}

func TestRewrite(t *testing.T) {
	for _, test := range rewrites {
		if test.want == "" {
			test.want = test.text
		}
		for _, newline := range []string{"\n", "\r\n"} {
			if !strings.Contains(test.text, "\n") {
				newline = "\n"
			}
			saved := strings.NewReplacer("\n", newline).Replace
			got, err := Rewrite([]byte(saved(test.text)), WorkspaceWrite)
			if err != nil || string(got) != saved(block+test.want) {
				t.Errorf("%s: got %v, %q\nwant %q", test.name, err, got, saved(block+test.want))
			}
		}
	}
}

func TestRewriteRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\nb = \n":                                   "line 2",
		"a = 1\n\na = 2\n":                                "line 3",
		"sandbox_workspace_write = 1":                     "with the managed block",
		"[[sandbox_workspace_write]]":                     "with the managed block",
		"a = {" + strings.Repeat("b = 1,", maxKeys) + "}": "more than 20000 keys",
		"a =\u00a01":                                      "not valid TOML: there is a no-break space",
		"a = “b”":                                         "typographic quotes",
		"#" + strings.Repeat("-", MaxFileSize-1):          "block it would be larger",
		"[sandbox_workspace_write]\n" + strings.Repeat("a.", maxKeyDepth-1) + "a = 1": "block: line 5",
		"[sandbox_mode]":                      "with the managed block",
		"a = " + strings.Repeat("[", 1<<20):   "nested",
		strings.Repeat("a.", 1<<18) + "a = 1": "more than 100 parts",
	} {
		if got, err := Rewrite([]byte(text), WorkspaceWrite); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %.40q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAFileAtTheLimitIsTakenTwice(t *testing.T) {
	// Tables keep the decoder, which compares each key with its neighbours, quick.
	var text []byte
	for i := range maxKeys {
		text = fmt.Appendf(text, map[bool]string{true: "[t%d]\n", false: "k%d = 1\n"}[i%100 == 0], i)
	}
	once, err := Rewrite(text, WorkspaceWrite)
	twice, again := Rewrite(once, WorkspaceWrite)
	if err != nil || again != nil || !bytes.Equal(once, twice) {
		t.Errorf("first %v, then %v", err, again)
	}
}

// users returns all of a document that is not managed, in a form that can be compared.
func users(text []byte) ([]byte, error) {
	var document table
	if err := toml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	delete(document, modeKey)
	if inner, isTable := document[tableKey].(table); isTable {
		delete(inner, networkKey)
		if len(inner) == 0 {
			delete(document, tableKey)
		}
	}
	return toml.Marshal(document)
}

func FuzzRewrite(f *testing.F) {
	for _, test := range rewrites {
		f.Add([]byte(test.text), false)
		f.Add([]byte(test.text), true)
	}
	f.Fuzz(func(t *testing.T, text []byte, full bool) {
		mode := map[bool]Mode{false: WorkspaceWrite, true: FullAccess}[full]
		once, err := Rewrite(text, mode)
		if err != nil {
			return
		}
		if twice, err := Rewrite(once, mode); err != nil || !bytes.Equal(twice, once) {
			t.Errorf("once %q\ntwice %q, %v", once, twice, err)
		}
		before, invalid := users(text)
		if after, err := users(once); invalid == nil && (err != nil || !bytes.Equal(before, after)) {
			t.Errorf("the user's keys were %q, and are %q, %v", before, after, err)
		}
	})
}
