package credential

import (
	"strings"
	"testing"
)

func TestCredentialsAreRecognised(t *testing.T) {
	filler := func(n int) string { return strings.Repeat("a1B", n)[:n] }
	for _, entry := range []string{
		"GITHUB_TOKEN=x", "github_token=x", "AWS_SECRET_ACCESS_KEY=x", "AWS_ACCESS_KEY_ID=x", "OPENAI_API_KEY=x",
		"MYAPIKEY=x",
		"PGPASSWORD=x", "MYSQL_PWD=x", "DB_PASS=x", "SSH_AUTH_SOCK=/run/agent", "npm_config__authToken=x", "NPM_AUTH=x",
		"GOOGLE_APPLICATION_CREDENTIALS=/a.json", "SLACK_WEBHOOK_URL=x", "OP_SESSION_me=x", "SECRET_PATH=inline",
		"KEY2=x", "COSMOS_PRIMARY_KEY=x", "SECRET_KEY_BASE=x", "AUTH_HEADER=x", "CACHE_KEY_SECRET=x", "PIN_PASS=1234",
		"DB_PASSWORD=1", "PRIVATE_CACHE_KEY=x", "API_KEY_BACKEND=" + filler(32), "CACHE_KEY=ghp_" + filler(36),
		"A=https://me:pw@example.com/", "A=postgres://me:p/w@db.example.com/x", "A=redis://:pw@example.com",
		"A=--index https://example.com --extra https://me:pw@example.org",
		"A=ghp_" + filler(36), "A=x github_pat_" + filler(60), "A=AIzaSy" + filler(33),
		"A=AKIA" + strings.ToUpper(filler(16)),
		"A=sk_live_" + filler(24), "A=xoxb-1", "A=sk-ant-" + filler(40), "A=glpat-" + filler(20), "A=npm_" + filler(36),
		"A=Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln",
		"A=-----BEGIN RSA PRIVATE KEY-----", "A=-----BEGIN PRIVATE KEY-----", "A=-----BEGIN PGP PRIVATE KEY BLOCK-----",
		"https_proxy=me:pw@proxy.example.com:3128", "A=Server=db;Password=x",
		"GIT_CONFIG_VALUE_0=AUTHORIZATION: basic eDp5", "PATH=/bin:ghp_" + filler(36),
		"A=x-api-key: " + filler(30), "A=--token " + filler(30), "OTEL_EXPORTER_OTLP_HEADERS=x-team=" + filler(22),
	} {
		if name, value, _ := strings.Cut(entry, "="); !InVariable(name, value) {
			t.Errorf("%s is kept", entry)
		}
	}
}

func TestInnocentsAreKept(t *testing.T) {
	for _, entry := range []string{
		"GIT_AUTHOR_NAME=Ada", "GIT_AUTHOR_EMAIL=ada@example.com", "SSL_CERT_FILE=/etc/ca.pem",
		"NODE_EXTRA_CA_CERTS=/ca.pem",
		"PWD=/src/sk-learn", "OLDPWD=/", "GOPRIVATE=example.com", "XAUTHORITY=/x", "KEYMAP=us", "KEYTIMEOUT=1",
		"MONKEY=1", "SORT_KEY=name", "CACHE_KEY=linux-" + strings.Repeat("3f", 20), "LANGFUSE_PUBLIC_KEY=pk-lf-1",
		"AUTH_ENABLED=true", "SKIP_AUTH=1", "USE_JWT=False", "PASS_RATE=0.95", "TOKEN_TTL=15m",
		"JWT_ALGORITHM=HS256", "PASSWORD_MIN_LENGTH=12", "AUTH_PROVIDER=github", "COOKIE_DOMAIN=app.example.com",
		"GIT_ASKPASS=/bin/ask", "BYPASS=1", "XDG_SESSION_ID=2", "TOKENIZERS_PARALLELISM=false", "MAX_THINKING_TOKENS=9",
		"GIT_CONFIG_KEY_0=user.name", "DB_PASSWORD_FILE=/run/db", "PATH=/usr/bin", "PKG_CONFIG_PATH=/lib",
		"_=/bin/env", "1=",
		"A=ssh://git@example.com:22/x", "A=git@example.com:x", "A=http://localhost:4873/@scope/x",
		"A=https://example.com/a:b@c",
		"A=https://example.com:8443 ada@example.com", "A=http://[::1]:80/@x", "A=-----BEGIN PUBLIC KEY-----",
		"A=ghp_short", "A=--revision " + strings.Repeat("3f", 20), "ANTHROPIC_CUSTOM_HEADERS=x-team: search",
		"DATABASE_URL=sqlite:///db.sqlite3", "A=eyJ", "PATH=/opt/ASIAPACIFICDEPLOYMENTS1/bin",
		"A=/task-" + strings.Repeat("a", 48),
	} {
		if name, value, _ := strings.Cut(entry, "="); InVariable(name, value) {
			t.Errorf("%s is scrubbed", entry)
		}
	}
}
