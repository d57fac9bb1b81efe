package credential

import (
	"math/rand/v2"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// secretLines each hold "hush" as a secret.
var secretLines = []string{
	"export GITHUB_TOKEN=hush", `export A=1 API_KEY="hush hush" B=2`, "DB_PASSWORD='it''s hush'; export DB_PASSWORD",
	`[ -n "$X" ] && export A_TOKEN=$(echo "hush (1)")`, "declare -x A_SECRET=`echo hush`", "export MINE=" + token,
	"export KEY=\"-----BEGIN PRIVATE KEY-----\nhush\n-----END PRIVATE KEY-----\"", "# export OLD_TOKEN=hush",
	`alias gh="GH_TOKEN=hush gh"`, `alias db='mysql --password="hush"'`, "export DB=postgres://me:hush@example.com/x",
	`api() { curl -H "Authorization: Bearer hushhush" "$@"; }`, "if true; then A_TOKEN=hush; fi", "password=hush",
	"export ACME=hush0123456789abcdef01234567", "# " + token, `case $1 in a) export A_TOKEN=hush ;; esac`,
	"export A=1 \\\n  B_TOKEN=hush", `echo "it's"; export A_TOKEN=hush`, `alias x="export A_TOKEN=hush"`,
	"export AWS_SECRET_ACCESS_KEY=/hush", `alias a='curl -u me:hush --token hush'`,
	`: "${A_TOKEN:=hush}"`, `export A_TOKEN="${A_TOKEN:-hush}"`,
}

var harmlessLines = []string{
	`export PATH="$HOME/bin:$PATH"`, "export EDITOR=vi KEYTIMEOUT=1 AUTH_ENABLED=true", "# it's fine",
	`f() { local key=$1 pwd="$(pwd)"; grep "token=" "$key"; }`, `PS1='\u@\h:\w\$ '`, "[[ $a == b ]] || a=(x y)",
	"export PASSWORD_STORE_DIR=~/store", "cat <<END\nit's\nEND", "(( n = 1 ))", "HISTCONTROL=ignoreboth",
	"for ((PASS=0; PASS<2; PASS++)); do auth=basic; done", "alias r='docker run -u 1000:1000'",
	"g() { local key=name; }", "export LESS_TERMCAP_mb=$'\\E[1;31m'",
}

func TestAStartUpFileLosesItsSecretsAndStillParses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 500 {
		var kept []string
		for range random.IntN(4) {
			kept = append(kept, harmlessLines[random.IntN(len(harmlessLines))]+"\n")
		}
		around := strings.Join(kept, "")
		text := around + secretLines[i%len(secretLines)] + "\n" + around
		shown, _ := RedactShell(".bashrc", text)
		_, err := syntax.NewParser().Parse(strings.NewReader(shown), "")
		isKept := strings.HasPrefix(shown, around) && strings.HasSuffix(shown, around)
		if err != nil || strings.Contains(shown, "hush") || !isKept {
			t.Fatalf("%q becomes %q: %v", text, shown, err)
		}
	}
}

func TestARedactedVariableKeepsItsValue(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{".zshrc", "\ufeffexport A_TOKEN=hush\r\n", "\ufeffexport A_TOKEN=${A_TOKEN-}\r\n"},
		{".secrets", "A_TOKEN=hush\nDIR=/opt\nON=true\n", "A_TOKEN=${A_TOKEN-}\nDIR=/opt\nON=true\n"},
		{"config.fish", "and set -gx A_TOKEN 'hush'; end\n", "and set -gx A_TOKEN \"$A_TOKEN\"; end\n"},
		{
			"a.fish", "set -q A_TOKEN; or set -x A_TOKEN \\\n hush\nenv PGPASSWORD=hush psql",
			"set -q A_TOKEN; or set -x A_TOKEN \\\n \"$A_TOKEN\"\nenv PGPASSWORD=STAN psql",
		},
		{"path.env", "A_TOKEN=x I=https://a:hush@m/ E=editor", "A_TOKEN=${A_TOKEN-} I=https://a:STAN@m/ E=editor"},
		{"fish_variables", "SETUVAR --export A_TOKEN:hush\n", "SETUVAR --export A_TOKEN:\n"},
	} {
		if shown, names := RedactShell(c.name, c.text); shown != c.want || strings.Join(names, ",") != "A_TOKEN" {
			t.Errorf("%q becomes %q, with %q", c.text, shown, names)
		}
	}
}
