package hostrule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const (
	pushService  = "git-receive-pack"
	fetchService = "git-upload-pack"
	// advertisement follows a repository's path in the first request of a fetch or a push.
	advertisement = "/info/refs"
	branchPrefix  = "refs/heads/"
)

// A PushRule names git repositories, and the branches of them that may be pushed to.
type PushRule struct {
	Host Rule
	// repository has no .git at its end.
	repository pathPattern
	branches   []string
}

// ParsePush accepts HOST[:PORT]/REPOSITORY:BRANCHES. Commas separate branches, in which * stands for
// any text, as in a refspec.
func ParsePush(pattern string) (r PushRule, err error) {
	slash, colon := strings.IndexByte(pattern, '/'), strings.LastIndexByte(pattern, ':')
	if slash < 0 || colon < slash+2 || strings.Contains(pattern, "://") {
		return r, errors.New("a rule is a repository and its branches, as in 'example.com/owner/repo:agent/*'")
	}
	place := strings.TrimSuffix(strings.TrimSuffix(pattern[:colon], "/"), ".git")
	if r.Host, r.repository, err = parsePlace(place); err != nil {
		return r, err
	}
	for branch := range strings.SplitSeq(pattern[colon+1:], ",") {
		branch = strings.TrimPrefix(branch, branchPrefix)
		if !isBranchName(strings.ReplaceAll(branch, "*", "x")) || strings.HasPrefix(branch, "refs/") {
			return r, fmt.Errorf("%.80q is not a branch, or a pattern such as agent/*", branch)
		}
		r.branches = append(r.branches, branch)
	}
	return r, nil
}

// isBranchName refuses what git-check-ref-format(1) does, as far as that could name another reference.
func isBranchName(name string) bool {
	isStray := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(` ~^:?*[\`, r) }
	isOdd := func(part string) bool { return part == "" || part[0] == '.' }
	return !strings.ContainsFunc(name, isStray) && !strings.Contains(name, "..") && !strings.Contains(name, "@{") &&
		!slices.ContainsFunc(strings.Split(name, "/"), isOdd)
}

// String returns the pattern.
func (r PushRule) String() string {
	return r.Host.String() + r.repository.written + ":" + strings.Join(r.branches, ",")
}

// mayPush reports whether any server could take r for a part of a push.
func (r Request) mayPush() bool {
	return strings.Contains(strings.Join(r.Path.loose, "/"), pushService) ||
		strings.Contains(strings.ToLower(unescapeLoosely(r.Query)), "service="+pushService)
}

// repository returns the path that precedes an ending, without any .git.
func (r Request) repository(ending string) (Path, bool) {
	before, found := strings.CutSuffix(r.Path.raw, ending)
	path, err := ParsePath(strings.TrimSuffix(strings.TrimSuffix(before, ".git"), "/"))
	return path, found && err == nil
}

// pushRules returns the rules for the repository that precedes an ending in r's path.
func (rs Requests) pushRules(r Request, ending string) (rules []PushRule) {
	repository, found := r.repository(ending)
	for _, rule := range rs.Push {
		if found && rule.Host.Covers(r.Target) && rule.repository.surelyMatches(repository) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (rs Requests) decidePush(r Request) RequestVerdict {
	switch {
	case r.Method == "GET" && len(rs.pushRules(r, advertisement)) > 0:
		return RequestAllowed
	case r.Method == "POST" && r.Query == "" && len(rs.pushRules(r, "/"+pushService)) > 0:
		return PushByBranch
	default:
		return PushUnlisted
	}
}

// allowsFetch reports whether r reads a repository that may be pushed to, or whose references may be read.
// A fetch changes nothing, although it is sent by POST.
func (rs Requests) allowsFetch(r Request) bool {
	if r.Method == "GET" {
		return len(rs.pushRules(r, advertisement)) > 0
	}
	before, found := strings.CutSuffix(r.Path.raw, "/"+fetchService)
	references, err := ParsePath(before + advertisement)
	if r.Method != "POST" || !r.IsFetch || !found || err != nil {
		return false
	}
	reading := Request{Target: r.Target, Method: "GET", Path: references}
	return reading.IsIn(rs.Allow) || rs.allowsFetch(reading)
}

// AllowsPush reports whether the push r may make or move a reference.
func (rs Requests) AllowsPush(r Request, reference string) bool {
	branch, isBranch := strings.CutPrefix(reference, branchPrefix)
	matches := func(pattern string) bool { return glob(strings.Split(pattern, "*")).matches(branch) }
	allows := func(rule PushRule) bool { return slices.ContainsFunc(rule.branches, matches) }
	return isBranch && isBranchName(branch) && slices.ContainsFunc(rs.pushRules(r, "/"+pushService), allows)
}

// PushPattern returns the narrowest rule that lets the push r change a reference, or "" if none does.
// Without a reference, the rule has the word BRANCH.
func (r Request) PushPattern(reference string) string {
	branch, isBranch := strings.CutPrefix(reference, branchPrefix)
	if reference == "" {
		branch, isBranch = "BRANCH", true
	}
	repository, found := r.repository("/" + pushService)
	if !found {
		repository, found = r.repository(advertisement)
	}
	if !found || !isBranch || !isBranchName(branch) || strings.Contains(branch, ",") {
		return ""
	}
	return r.Target.Pattern() + strings.ReplaceAll(repository.raw, "*", "%2A") + ":" + branch
}
