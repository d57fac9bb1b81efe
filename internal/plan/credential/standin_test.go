package credential

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var token = "ghp_" + strings.Repeat("hush", 9)

func TestKeysGetStandIns(t *testing.T) {
	for _, c := range []struct{ text, name string }{
		{"GITHUB_TOKEN=" + token + "\n", "GITHUB_TOKEN"},
		{"\ufeffexport A = '" + token + "' # mine\r\n", "A"},
		{"# OLD=" + token, "OLD"},
		{"URL=https://" + token + "@example.com/r.git\n", "URL"},
		{"//r.example.com/:_authToken=hush\n", "//r.example.com/:_authToken"},
		{"_auth = \"hush==\"\n", "_auth"},
		{"registry=https://me:hush@example.com/\n", "registry"},
		{"NPM_TOKEN=hush\n", "NPM_TOKEN"},
		{"AWS_SECRET_ACCESS_KEY=" + strings.Repeat("hush/", 8) + "\n", "AWS_SECRET_ACCESS_KEY"},
		{"KEY=\"-----BEGIN PRIVATE KEY-----\nhush\nhush\n-----END PRIVATE KEY-----\"\nPORT=1\n", "KEY"},
		{`KEY="-----BEGIN RSA PRIVATE KEY-----\nhush\n-----END RSA PRIVATE KEY-----\n"`, "KEY"},
		{"KEY=-----BEGIN PRIVATE KEY-----\nhush\n-----END PRIVATE KEY-----\n", "KEY"},
		{"NOTE=\"it is open\nNPM_TOKEN=hush\nB=\"x\"\n", "NPM_TOKEN"},
		{"KEY: " + token + "\n", ""},
	} {
		shown, names := WithStandIns(c.text)
		if strings.Contains(shown, "hush") || len(shown) != len(c.text) || strings.Join(names, ",") != c.name {
			t.Errorf("%q becomes %q, with %q", c.text, shown, names)
		}
	}
}

var localSettings = []string{
	"PORT=3000\n", "DATABASE_URL=postgres://app:secret@localhost/app\n", "DB_PASSWORD='local'\r\n", "JWT_SECRET=dev\n",
	"AWS_SECRET_ACCESS_KEY=minioadmin\n", "NEXT_PUBLIC_KEY=" + token + "\n", "VITE_KEY=" + token + "\n",
	"\n", "# note\n",
	"//r.example.com/:_authToken=${NPM_TOKEN}\n", "NPM_TOKEN=\n", "TEXT=\"two\nlines\"\n", "=\n", "A=\"\n", "é=\xff\n",
}

func TestOnlyTheKeysChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var lines []string
		for range random.IntN(8) {
			lines = append(lines, localSettings[random.IntN(len(localSettings))])
		}
		at := random.IntN(len(lines) + 1)
		text := strings.Join(slices.Insert(slices.Clone(lines), at, "KEY="+token+"\n"), "")
		want := strings.Join(slices.Insert(lines, at, "KEY=ghp_STANDIN"+strings.Repeat("0", 29)+"\n"), "")
		if shown, _ := WithStandIns(text); shown != want {
			t.Fatalf("%q becomes %q", text, shown)
		}
	}
}

func FuzzRedaction(f *testing.F) {
	f.Add("export A_TOKEN=\"a $(b 'c')\" URL=x://a:b@c\nset -x K " + token)
	f.Add("K='-----BEGIN PRIVATE KEY-----\nx\n-----END PRIVATE KEY-----'")
	f.Fuzz(func(t *testing.T, text string) {
		if shown, _ := WithStandIns(text); len(shown) != len(text) {
			t.Errorf("%q becomes %q", text, shown)
		}
		for _, name := range []string{".bashrc", ".secrets", "config.fish"} {
			if shown, _ := RedactShell(name, text+"\n "+token+"\n"); strings.Contains(shown, token) {
				t.Errorf("%q becomes %q", text, shown)
			}
		}
	})
}
