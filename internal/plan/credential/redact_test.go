package credential

import "testing"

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
