package hostrule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A RequestRule names HTTP requests by their method, host and path.
type RequestRule struct {
	Host Rule
	// methods is nil for any.
	methods []string
	path    pathPattern
}

// ParseRequest accepts METHOD HOST[:PORT]/PATH. METHOD may be *, or several with commas between.
func ParseRequest(pattern string) (r RequestRule, err error) {
	words := strings.Fields(pattern)
	if len(words) != 2 {
		return r, errors.New("a rule is a method and a place, as in 'GET example.com/docs/**'")
	}
	if words[0] != "*" {
		r.methods = strings.Split(strings.ToUpper(words[0]), ",")
	}
	isMalformed := func(method string) bool {
		return method == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != ""
	}
	if slices.ContainsFunc(r.methods, isMalformed) {
		return r, fmt.Errorf("%.40q is not a method such as GET, a list such as GET,POST, or *", words[0])
	}
	r.Host, r.path, err = parsePlace(words[1])
	return r, err
}

// parsePlace accepts HOST[:PORT]/PATH.
func parsePlace(place string) (Rule, pathPattern, error) {
	if strings.Contains(place, "://") {
		return Rule{}, pathPattern{}, errors.New("a rule takes no scheme; leave out what precedes the host")
	}
	name, rest, hasPath := strings.Cut(place, "/")
	host, err := Parse(name)
	if err != nil {
		return host, pathPattern{}, err
	}
	if !hasPath {
		return host, pathPattern{}, fmt.Errorf("the path is missing; %s/** names every one", host)
	}
	path, err := parsePathPattern("/" + rest)
	return host, path, err
}

// String returns the pattern.
func (r RequestRule) String() string {
	methods := "*"
	if r.methods != nil {
		methods = strings.Join(r.methods, ",")
	}
	return methods + " " + r.Host.String() + r.path.written
}

func (r RequestRule) hasMethod(method string) bool {
	return r.methods == nil || slices.Contains(r.methods, method) || method == "HEAD" && r.hasMethod("GET")
}

// MayMatch reports whether some server could take request for one that r names.
func (r RequestRule) MayMatch(request Request) bool {
	return r.Host.coversAnyPort(request.Target) && r.hasMethod(strings.ToUpper(request.Method)) &&
		r.path.mayMatch(request.Path)
}

// A Request is what the rules see of an HTTP request.
type Request struct {
	Target
	Method string
	Path   Path
	// Query is as it is sent. It matters only to git.
	Query string
	// IsFetch says that the body has the type of a git fetch.
	IsFetch bool
}

// Pattern returns the narrowest rule that allows r.
func (r Request) Pattern() string {
	return r.Method + " " + r.Target.Pattern() + strings.ReplaceAll(r.Path.raw, "*", "%2A")
}

// Requests holds the rules on single requests, and what else decides whether they bind a host.
type Requests struct {
	// Allow narrows its hosts to these requests, whatever else allows them.
	Allow []RequestRule
	Deny  []RequestRule
	// Downloads are those of groups. They narrow a host that is not among Whole.
	Downloads []RequestRule
	// Unasked are among Downloads. A person may be asked about any other request to their hosts.
	Unasked []RequestRule
	// Push narrows the pushes to its hosts. It allows the fetching of its repositories too.
	Push    []PushRule
	Secrets []SecretRule
	// Whole are the hosts that are allowed as such, and not just for the sake of one of the above.
	Whole []Rule
}

// Opens reports whether the requests to t must be seen, and so its TLS be opened.
func (rs Requests) Opens(t Target) bool { return rs.hasSecret(t) || rs.Binds(t) }

func (rs Requests) hasSecret(t Target) bool {
	return slices.ContainsFunc(rs.Secrets, func(r SecretRule) bool { return r.Host.Covers(t) })
}

// Binds reports whether some request to t may be refused.
func (rs Requests) Binds(t Target) bool {
	isDenied := func(r RequestRule) bool { return r.Host.coversAnyPort(t) }
	return slices.ContainsFunc(rs.Deny, isDenied) || rs.limitsPushes(t) || rs.narrows(t)
}

func (rs Requests) narrows(t Target) bool {
	names := func(r RequestRule) bool { return r.Host.Covers(t) }
	return slices.ContainsFunc(rs.Allow, names) || slices.ContainsFunc(rs.Downloads, names) && !anyCovers(rs.Whole, t)
}

// MayAskAbout reports whether t is narrowed for the sake of Unasked alone.
func (rs Requests) MayAskAbout(t Target) bool {
	names := func(r RequestRule) bool { return r.Host.Covers(t) }
	return slices.ContainsFunc(rs.Unasked, names) && !slices.ContainsFunc(rs.Allow, names)
}

func (rs Requests) limitsPushes(t Target) bool {
	return slices.ContainsFunc(rs.Push, func(r PushRule) bool { return r.Host.Covers(t) })
}

// Hosts returns the hosts that are allowed for the sake of a request, a push or a secret, each once.
func (rs Requests) Hosts() (hosts []Rule) {
	seen := map[Rule]bool{}
	add := func(host Rule) {
		if !seen[host] {
			seen[host] = true
			hosts = append(hosts, host)
		}
	}
	for _, rule := range slices.Concat(rs.Downloads, rs.Allow) {
		add(rule.Host)
	}
	for _, rule := range rs.Push {
		add(rule.Host)
	}
	for _, rule := range rs.Secrets {
		add(rule.Host)
	}
	return hosts
}

// IsZero reports whether no host is opened.
func (rs Requests) IsZero() bool {
	return len(rs.Allow)+len(rs.Deny)+len(rs.Downloads)+len(rs.Push)+len(rs.Secrets) == 0
}

// A RequestVerdict is what Requests say of a Request.
type RequestVerdict int

// The verdicts on a request.
const (
	// RequestUnlisted means that no rule allows it.
	RequestUnlisted RequestVerdict = iota
	// RequestDenied means that a rule of Deny matches.
	RequestDenied
	// PushUnlisted means that it belongs to a push, and no rule of Push names the repository.
	PushUnlisted
	// PushByBranch means that its body decides, by AllowsPush.
	PushByBranch
	RequestAllowed
)

// Decide judges a request to a host that is allowed.
func (rs Requests) Decide(r Request) RequestVerdict {
	denies := func(rule RequestRule) bool { return rule.MayMatch(r) }
	switch {
	case slices.ContainsFunc(rs.Deny, denies):
		return RequestDenied
	case rs.limitsPushes(r.Target) && r.mayPush():
		return rs.decidePush(r)
	case r.IsIn(rs.Allow), r.IsIn(rs.Downloads), rs.allowsFetch(r):
		return RequestAllowed
	case rs.narrows(r.Target):
		return RequestUnlisted
	case rs.limitsPushes(r.Target) && !anyCovers(rs.Whole, r.Target) && !rs.hasSecret(r.Target):
		return RequestUnlisted
	default:
		return RequestAllowed
	}
}

// IsIn reports whether every server takes r for a request that one of rules names.
func (r Request) IsIn(rules []RequestRule) bool {
	return slices.ContainsFunc(rules, func(rule RequestRule) bool {
		return rule.Host.Covers(r.Target) && rule.hasMethod(r.Method) && rule.path.surelyMatches(r.Path)
	})
}

func anyCovers(rules []Rule, t Target) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Covers(t) })
}
