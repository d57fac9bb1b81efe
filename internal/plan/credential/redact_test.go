package credential

import (
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{
			text: "ignore-scripts=true\r\n//r.example.com/:_authToken=hush\r\n_auth = aHVzaA==\nalways-auth=true",
			want: "ignore-scripts=true\r\nalways-auth=true",
		},
		{text: "//r.example.com/:_password=\"hush\"\n", want: "//r.example.com/:_password=\"\"\n"},
		{text: "; //r.example.com/:_authToken=hush\n", want: ""},
		{text: "index-url = https://me:hush@example.com/simple\n", want: "index-url = https://example.com/simple\n"},
		{text: "npmScopes:\n  a:\n    npmAuthToken: hush\n    x: y\n", want: "npmScopes:\n  a:\n    x: y\n"},
		{text: `"//r.example.com/:_authToken" "hush"`, want: ""},
		{
			text: `registry = { url = "https://example.com", token = 'hush' }`,
			want: `registry = { url = "https://example.com", token = "" }`,
		},
		{
			text: "<username>me</username><password>hush</password>",
			want: "<username>me</username><password></password>",
		},
		{
			text: "[url \"https://me:hush@example.com/\"]\n\tinsteadOf = ex:\n",
			want: "[url \"https://example.com/\"]\n\tinsteadOf = ex:\n",
		},
		{
			text: "<password>\n hush\n</password><a>b</a><password><![CDATA[hush]]></password>",
			want: "<password></password><a>b</a><password></password>",
		},
		{text: "[http]\n\textraHeader = Authorization: Bearer hush\n", want: "[http]\n"},
		{text: "key=\"-----BEGIN PRIVATE KEY-----\\nhush\"\ncafile=/ca.pem\n", want: "cafile=/ca.pem\n"},
	} {
		if got := Redact(c.text); got != c.want {
			t.Errorf("%q becomes %q", c.text, got)
		}
	}
	for _, text := range []string{
		"//r.example.com/:_authToken=${NPM_TOKEN}\n",
		"[user]\nsigningkey = ABC\n[core]\naskpass = /bin/ask\n[credential]\nhelper = store\n",
		"[url \"ssh://git@example.com/\"]\n", "global-credential-providers = [\"cargo:token\"]\n",
		"[credential]\n\thelper = \"!f() { echo password=$TOKEN; }; f\"\n",
	} {
		if got := Redact(text); got != text {
			t.Errorf("%q becomes %q", text, got)
		}
	}
}

func TestEachToolsLoginsAreLeftOut(t *testing.T) {
	for _, c := range []struct{ secret, kept string }{
		{`BUNDLE_GEMS__EXAMPLE__COM: "me:hush"`, `BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "https://m.example.com"`},
		{
			`<packageSourceCredentials><a><add key="ClearTextPassword" value="hush"/></a></packageSourceCredentials>`,
			`<add key="mirror" value="https://m.example.com"/>`,
		},
		{"<apikeys>\n<add key=\"https://m\" value=\"hush\"/></apikeys>", "<mirrorOf>*</mirrorOf>"},
		{"<httpHeaders><property><value>hush</value></property></httpHeaders>", "<id>private</id>"},
		{"  - https://conda.example.com/t/hush/main", "channel_priority: strict"},
		{"access-tokens = example.com=hush", "trusted-public-keys = cache.example.com-1:abc"},
		{"gpr.key=hush\nnexusPass = hush\nsigningKey=hush", "org.gradle.caching=true"},
		{"AWS_SECRET_ACCESS_KEY = 'hush'\nDB_PASS = \"hush\"", `global-credential-providers = ["cargo:token"]`},
		{`Sys.setenv(GITHUB_PAT = "hush")`, "always-auth=true\nauth-type=legacy\nGOPRIVATE=example.com"},
		{"k=-----BEGIN PGP PRIVATE KEY BLOCK-----\\\nhush\\\n-----END PGP", "//r/:_authToken=${NPM_TOKEN}"},
	} {
		got := RedactSettings(c.kept + "\n" + c.secret + "\n")
		if strings.Contains(got, "hush") || !strings.HasPrefix(got, c.kept+"\n") {
			t.Errorf("%q becomes %q", c.secret, got)
		}
	}
}

func TestAMirrorLosesOnlyItsLogin(t *testing.T) {
	const value = "https://me:hush@m.example.com/simple"
	if got, ok := WithoutLogin("PIP_INDEX_URL", value); !ok || got != "https://m.example.com/simple" {
		t.Errorf("got %q, %v", got, ok)
	}
	if _, ok := WithoutLogin("DATABASE_URL", value); ok {
		t.Error("a database is taken for a mirror")
	}
}
