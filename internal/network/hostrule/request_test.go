package hostrule

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/cordon-sandbox/cordon/internal/base/testhost"
)

// requestsOf takes rules with semicolons between, each after a word for its kind.
func requestsOf(t *testing.T, written string) (rs Requests) {
	t.Helper()
	for entry := range strings.SplitSeq(written, "; ") {
		kind, pattern, _ := strings.Cut(entry, " ")
		switch kind {
		case "allow":
			rs.Allow = append(rs.Allow, parsed(t, ParseRequest, pattern))
		case "deny":
			rs.Deny = append(rs.Deny, parsed(t, ParseRequest, pattern))
		case "push":
			rs.Push = append(rs.Push, parsed(t, ParsePush, pattern))
		case "secret":
			rs.Secrets = append(rs.Secrets, parsed(t, ParseSecret, pattern))
		case "host":
			rs.Whole = append(rs.Whole, parsed(t, Parse, pattern))
		case "registry":
			rs.Downloads = append(rs.Downloads, Groups[0].Downloads(parsed(t, Parse, pattern))...)
		}
	}
	return rs
}

func parsed[R any](t *testing.T, parse func(string) (R, error), pattern string) R {
	t.Helper()
	rule, err := parse(pattern)
	testhost.Must(t, err)
	return rule
}

var onH = Target{Host: Host{Name: "h"}, Port: 443}

func requestOf(t *testing.T, line string) Request {
	t.Helper()
	method, target, _ := strings.Cut(line, " ")
	raw, query, _ := strings.Cut(target, "?")
	return Request{Target: onH, Method: method, Path: parsed(t, ParsePath, raw), Query: query, IsFetch: true}
}

func TestRequestsAreDecided(t *testing.T) {
	type lines = map[RequestVerdict]string
	for rules, verdicts := range map[string]lines{
		"allow GET h/a/**": {
			RequestAllowed:  "GET /a, GET /a/, HEAD /a/b/c, GET /%61/b?x=1, GET /a/b%2Fc, POST /a/r/git-upload-pack",
			RequestUnlisted: "GET /, GET /ab, GET /A/b, POST /a/b, get /a, GET /a%2Fb, GET //a, POST /git-upload-pack",
		},
		"allow GET,PUT h/*/*.tgz": {
			RequestAllowed:  "GET /a/b.tgz, PUT /a/.tgz, GET /@s%2fp/b.tgz",
			RequestUnlisted: "GET //b.tgz, GET /a/b/c.tgz, GET /a%2Fb/c.tgz, GET /a/b.tgz/, GET /@s%2Fp%2Fq/b.tgz",
		},
		"allow * h/@s/*":        {RequestAllowed: "GET /@s%2Fp, DELETE /@s/p", RequestUnlisted: "GET /@t%2Fp"},
		"allow GET h/p/*%2F*/x": {RequestAllowed: "GET /p/a%2Fb/x", RequestUnlisted: "GET /p/a/b/x"},
		"allow GET h/**/b/**/d": {RequestAllowed: "GET /b/d, GET /a/b/b/c/d/d", RequestUnlisted: "GET /b/d/e"},
		"allow GET h/%2A":       {RequestAllowed: "GET /*", RequestUnlisted: "GET /a"},
		"host h; deny POST h/admin/**": {
			RequestAllowed: "GET /admin, POST /administer",
			RequestDenied: "POST /admin, post /admin/x, POST //admin, POST /ADMIN/, POST /%61dmin, POST /admin%2Fx, " +
				"POST /admin;v=1/x, POST /%2561dmin, POST /admin%20",
		},
		"allow * h/**; deny GET h/x":         {RequestDenied: "GET /x, HEAD /x/"},
		"host h; secret K@h; allow GET h/a":  {RequestAllowed: "GET /a", RequestUnlisted: "GET /b"},
		"host h; allow GET other/a":          {RequestAllowed: "PUT /b"},
		"registry h; secret K@h":             {RequestAllowed: "POST /-/npm/v1/security/x", RequestUnlisted: "PUT /p"},
		"registry h; host h":                 {RequestAllowed: "PUT /p"},
		"registry h; allow PUT h/p":          {RequestAllowed: "PUT /p, GET /q", RequestUnlisted: "PUT /q"},
		"push h/o/r:a; deny * h/o/r.git/**":  {RequestDenied: "POST /o/r.git/git-receive-pack"},
		"push h/o/r:a; secret K@h":           {RequestAllowed: "GET /x", PushUnlisted: "POST /o/s/git-receive-pack"},
		"push h/o/*:a; allow * h/**; host h": {PushByBranch: "POST /o/s/git-receive-pack"},
		"push h/o/r.git:a": {
			RequestAllowed: "GET /o/r/info/refs?service=git-upload-pack, POST /o/r.git/git-upload-pack, " +
				"GET /o/r.git/info/refs?service=git-receive-pack",
			PushByBranch:    "POST /o/r/git-receive-pack, POST /o/r.git/git-receive-pack",
			RequestUnlisted: "GET /o/s/info/refs, POST /o/s/git-upload-pack, PUT /o/r/refs/heads/main",
			PushUnlisted: "GET /o/s/info/refs?service=git-receive-pack, POST /o/r/git-receive-pack/, " +
				"POST /o/r/%67it-receive-pack, POST /o/r/GIT-RECEIVE-PACK, PUT /o/r/git-receive-pack, " +
				"POST /o/r/git-upload-pack?service=git-receive-pack, POST /o/r/git-receive-pack?x",
		},
	} {
		rs := requestsOf(t, rules)
		for want, requests := range verdicts {
			for line := range strings.SplitSeq(requests, ", ") {
				if got := rs.Decide(requestOf(t, line)); got != want {
					t.Errorf("%s: %s got verdict %d, want %d", rules, line, got, want)
				}
			}
		}
	}
}

func TestOnlyHostsWithRulesAreOpened(t *testing.T) {
	for rules, want := range map[string]string{
		"host h":                     "",
		"host h; registry h":         "",
		"registry h":                 "h:443",
		"secret K@h:8443":            "h:8443",
		"deny GET h/x":               "h:443 h:8443",
		"allow GET *.h/x":            "a.h:443",
		"push localhost:443/r:a":     "127.0.0.1:443",
		"deny GET [::1]/x; host a.h": "127.0.0.1:443",
	} {
		var got []string
		for _, at := range [][2]string{{"h", "443"}, {"h", "8443"}, {"a.h", "443"}, {"127.0.0.1", "443"}} {
			if target, _ := ParseTarget(at[0], at[1]); requestsOf(t, rules).Opens(target) {
				got = append(got, target.String())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s opens %q, want %q", rules, got, want)
		}
	}
}

func TestPushesKeepToTheirBranches(t *testing.T) {
	rs, push := requestsOf(t, "push h/r:agent/*,fix; push h/s:main"), requestOf(t, "POST /r.git/git-receive-pack")
	for reference, want := range map[string]bool{
		"refs/heads/agent/x": true, "refs/heads/agent/x/y": true, "refs/heads/fix": true,
		"refs/heads/main": false, "refs/heads/fixed": false, "refs/tags/agent/x": false, "agent/x": false,
		"refs/heads/agent/../main": false, "refs/heads/agent/": false, "refs/heads/agent/x\r": false,
	} {
		if rs.AllowsPush(push, reference) != want {
			t.Errorf("%q: want %v", reference, want)
		}
	}
	if got := push.PushPattern("refs/heads/main"); got != "h/r:main" {
		t.Errorf("the advice is %q", got)
	}
}

func TestMalformedRulesAndPathsAreRefused(t *testing.T) {
	for want, err := range map[string]error{
		"a method and a place": errorOf(ParseRequest("h/x")),
		"h/** names":           errorOf(ParseRequest("GET h")),
		"no scheme":            errorOf(ParseRequest("GET https://h/x")),
		"every query":          errorOf(ParseRequest("GET h/x?y")),
		"stands alone":         errorOf(ParseRequest("GET h/x**")),
		"not a method":         errorOf(ParseRequest("GET, h/x")),
		"and its branches":     errorOf(ParsePush("h:443/r")),
		"not a branch":         errorOf(ParsePush("h/r:refs/tags/*")),
		"never its value":      errorOf(ParseSecret("K=hush@h")),
		"one by one":           errorOf(ParseSecret("K@@npm")),
		"there are @npm":       errorOf(ParseGroups("@nmp")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, raw := range []string{
		"/a/../b", "/a/.", "/%2e%2E/b", "/a/..%2Fb", "/a/..;/b", "/%252e%252e/b", "/%25zz/%252e%252e", `/a\b`, "/a%5Cb",
		"/a%00", "/a%zz", "/a#b", "*", strings.Repeat("/a", maxSegments+1),
	} {
		if _, err := ParsePath(raw); err == nil {
			t.Errorf("%q was accepted", raw)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestGroupsAreWellFormed(t *testing.T) {
	for _, group := range Groups {
		for _, host := range group.Hosts {
			for _, rule := range group.Downloads(parsed(t, Parse, host)) {
				if again := parsed(t, ParseRequest, rule.String()); again.String() != rule.String() {
					t.Errorf("@%s: %s became %s", group.Name, rule, again)
				}
			}
		}
	}
}

// FuzzRequests holds the matcher against a server that decodes and cleans a path, and against its own advice.
func FuzzRequests(f *testing.F) {
	f.Add("/a/**/*.x", "/a/b/c.x")
	f.Add("/*", "/@s%2Fp")
	f.Add("/public/**", "/public/%2e%2e/secret")
	f.Add("/**/secret", "//SECRET;x/")
	f.Fuzz(func(t *testing.T, pattern, raw string) {
		p, err := ParsePath(raw)
		if err != nil {
			return
		}
		request := Request{Target: onH, Method: "GET", Path: p}
		decoded, _ := url.PathUnescape(raw)
		served := path.Clean(decoded) + "/"
		if requestsOf(t, "allow GET h/public/**").Decide(request) == RequestAllowed &&
			!strings.HasPrefix(served, "/public/") {
			t.Errorf("%q is allowed, and leads to %q", raw, served)
		}
		if requestsOf(t, "deny GET h/secret/**").Decide(request) != RequestDenied &&
			strings.HasPrefix(served, "/secret/") {
			t.Errorf("%q is not denied, and leads to %q", raw, served)
		}
		if advice, err := ParseRequest(request.Pattern()); err == nil && len(strings.Fields(raw+".")) == 1 &&
			!request.IsIn([]RequestRule{advice}) {
			t.Errorf("%s does not allow %q", advice, raw)
		}
		if rule, err := parsePathPattern(pattern); err == nil && rule.surelyMatches(p) && !rule.mayMatch(p) {
			t.Errorf("%q would allow %q, and not deny it", pattern, raw)
		}
	})
}
