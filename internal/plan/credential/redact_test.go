package credential

import "testing"

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"ignore-scripts=true\r\n//r.example.com/:_authToken=hush\r\n_auth = aHVzaA==\nalways-auth=true": "ignore-scripts=true\r\nalways-auth=true",
		"//r.example.com/:_password=\"hush\"\n":                                                         "//r.example.com/:_password=\"\"\n",
		"; //r.example.com/:_authToken=hush\n":                                                          "",
		"index-url = https://me:hush@example.com/simple\n":                                              "index-url = https://example.com/simple\n",
		"npmScopes:\n  a:\n    npmAuthToken: hush\n    x: y\n":                                          "npmScopes:\n  a:\n    x: y\n",
		`"//r.example.com/:_authToken" "hush"`:                                                          "",
		`registry = { url = "https://example.com", token = 'hush' }`:                                    `registry = { url = "https://example.com", token = "" }`,
		"<username>me</username><password>hush</password>":                                              "<username>me</username><password></password>",
		"[url \"https://me:hush@example.com/\"]\n\tinsteadOf = ex:\n":                                   "[url \"https://example.com/\"]\n\tinsteadOf = ex:\n",
		"<password>\n hush\n</password><a>b</a><password><![CDATA[hush]]></password>":                   "<password></password><a>b</a><password></password>",
		"[http]\n\textraHeader = Authorization: Bearer hush\n":                                          "[http]\n",
		"key=\"-----BEGIN PRIVATE KEY-----\\nhush\"\ncafile=/ca.pem\n":                                  "cafile=/ca.pem\n",
	} {
		if got := Redact(text); got != want {
			t.Errorf("%q becomes %q", text, got)
		}
	}
	for _, text := range []string{
		"//r.example.com/:_authToken=${NPM_TOKEN}\n", "[user]\nsigningkey = ABC\n[core]\naskpass = /bin/ask\n[credential]\nhelper = store\n",
		"[url \"ssh://git@example.com/\"]\n", "global-credential-providers = [\"cargo:token\"]\n",
		"[credential]\n\thelper = \"!f() { echo password=$TOKEN; }; f\"\n",
	} {
		if got := Redact(text); got != text {
			t.Errorf("%q becomes %q", text, got)
		}
	}
}
