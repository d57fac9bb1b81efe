package prepare

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ownPrefix starts the names of Gemini CLI's own variables, which always pass.
const ownPrefix = "GEMINI_CLI_"

// The lists are Gemini CLI's.
var (
	alwaysAllowed = []string{
		"PATH", "HOME", "LANG", "SHELL", "TMPDIR", "USER", "LOGNAME", "TERM", "COLORTERM",
		"SYSTEMROOT", "COMSPEC", "PATHEXT", "WINDIR", "TEMP", "TMP", "USERPROFILE", "SYSTEMDRIVE",
		"ADDITIONAL_CONTEXT", "AVAILABLE_LABELS", "BRANCH_NAME", "DESCRIPTION", "EVENT_NAME", "GITHUB_ENV",
		"IS_PULL_REQUEST", "ISSUES_TO_TRIAGE", "ISSUE_BODY", "ISSUE_NUMBER", "ISSUE_TITLE", "PULL_REQUEST_NUMBER",
		"REPOSITORY", "TITLE", "TRIGGERING_ACTOR",
	}
	neverAllowed = []string{
		"CLIENT_ID", "DB_URI", "CONNECTION_STRING", "AWS_DEFAULT_REGION", "AZURE_CLIENT_ID", "AZURE_TENANT_ID",
		"SLACK_WEBHOOK_URL", "TWILIO_ACCOUNT_SID", "DATABASE_URL", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_ACCOUNT",
		"FIREBASE_PROJECT_ID",
	}
	secretFragments = []string{
		"TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "AUTH", "CREDENTIAL", "CREDS", "PRIVATE", "CERT",
	}
)

// secretValue matches upper-cased text. It sets no upper bound on a part's length, so
// it also catches what is too long for Gemini CLI to notice.
var secretValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`-----BEGIN (CERTIFICATE|(RSA|OPENSSH|EC|PGP) PRIVATE KEY)-----`,
		`(HTTPS?|FTP|SMTP)://[^:\s]+:[^@\s]+@`,
		`(GH[POUSR]|GITHUB_PAT)_\w{36}`,
		`AIZASY[\w\\-]{33}`,
		`AKIA[A-Z\d]{16}`,
		`EYJ[\w-]*\.[\w-]*\.`,
		`[SR]K_(LIVE|TEST)_[A-Z\d]{24}`,
		`XOX[ABPR]-[A-Z\d-]`,
	}, "|"))
})

// Scrub returns env less what Gemini CLI's secure sanitisation takes out. Under
// GitHub Actions that is all but a short list.
func Scrub(env map[string]string, config Sanitization) map[string]string {
	strict := env["GITHUB_SHA"] != "" || env["SURFACE"] == "Github"
	allowed, blocked := upperSet(config.Allowed), upperSet(config.Blocked)
	passes := func(name, value string) bool {
		switch {
		case strings.HasPrefix(name, ownPrefix):
			return true
		case secretValue().MatchString(value):
			return false
		case strings.HasPrefix(name, "GIT_CONFIG_"):
			return true
		case slices.Contains(neverAllowed, name),
			slices.ContainsFunc(secretFragments, func(f string) bool { return strings.Contains(name, f) }):
			return false
		default:
			return allowed[name] || !blocked[name] && (!strict || slices.Contains(alwaysAllowed, name))
		}
	}
	kept := map[string]string{}
	for name, value := range env {
		if passes(strings.ToUpper(name), strings.ToUpper(value)) {
			kept[name] = value
		}
	}
	return kept
}

func upperSet(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[strings.ToUpper(name)] = true
	}
	return set
}
