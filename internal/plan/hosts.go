package plan

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/network/hostrule"
	"github.com/cordon-sandbox/cordon/policy"
)

// maxRequestRules bounds each list of rules that every request is compared with.
const maxRequestRules = 10000

// hostRules returns the Policy's rules on hosts and requests, with its groups spelled out.
func (r *resolver) hostRules() (list hostrule.List, err error) {
	asked := r.policy.Net
	requests := &list.Requests
	if requests.Whole, requests.Downloads, err = r.expandHosts("--allow-host", asked.AllowHosts); err != nil {
		return list, err
	}
	var registries []hostrule.RequestRule
	if list.Deny, registries, err = r.expandHosts("--deny-host", asked.DenyHosts); err != nil {
		return list, err
	}
	for _, rule := range registries {
		list.Deny = append(list.Deny, rule.Host)
	}
	if requests.Allow, err = parseEach("--allow-request", asked.AllowRequests, parseRequest); err != nil {
		return list, err
	}
	if requests.Deny, err = parseEach("--deny-request", asked.DenyRequests, parseRequest); err != nil {
		return list, err
	}
	if requests.Push, err = parseEach("--allow-push", asked.AllowPush, parsePush); err != nil {
		return list, err
	}
	if requests.Secrets, err = parseEach("--secret", asked.Secrets, parseSecret); err != nil {
		return list, err
	}
	if err := r.allowAgentsHosts(requests); err != nil {
		return list, err
	}
	list.Allow = slices.Concat(requests.Whole, requests.Hosts())
	// These allow no host, and so come last.
	if r.swapsForAgent() {
		requests.Secrets = append(requests.Secrets, r.agent.secrets...)
		list.AllowsAll = asked.Mode == policy.NetHost
	}
	return list, nil
}

func parseRequest(p policy.Request) (hostrule.RequestRule, error) {
	return hostrule.ParseRequest(string(p))
}
func parsePush(p policy.Push) (hostrule.PushRule, error) { return hostrule.ParsePush(string(p)) }
func parseSecret(p policy.Secret) (hostrule.SecretRule, error) {
	return hostrule.ParseSecret(string(p))
}

func parseEach[P, R any](flag string, patterns []P, parse func(P) (R, error)) (rules []R, _ error) {
	if len(patterns) > maxRequestRules {
		return nil, fmt.Errorf("%s is given %d times, and the limit is %d", flag, len(patterns), maxRequestRules)
	}
	for _, pattern := range patterns {
		rule, err := parse(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// expandHosts returns the hosts that patterns name as a whole, and the downloads of the registries among them.
func (r *resolver) expandHosts(flag string, patterns []policy.Host) (
	whole []hostrule.Rule, downloads []hostrule.RequestRule, _ error,
) {
	if len(patterns) > maxHosts {
		return nil, nil, fmt.Errorf("%s names %d hosts, and the limit is %d", flag, len(patterns), maxHosts)
	}
	expanded := map[string]bool{}
	for _, pattern := range patterns {
		groups, err := hostrule.ParseGroups(string(pattern))
		if groups == nil && err == nil {
			var rule hostrule.Rule
			rule, err = hostrule.Parse(string(pattern))
			whole = append(whole, rule)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", flag, err)
		}
		for _, group := range groups {
			if expanded[group.Name] {
				continue
			}
			expanded[group.Name] = true
			for _, host := range r.groupHosts(group) {
				if group.IsRegistry {
					downloads = append(downloads, group.Downloads(host)...)
				} else {
					whole = append(whole, host)
				}
			}
		}
	}
	return whole, downloads, nil
}

// groupHosts returns a group's own hosts, and the mirrors that the user has set.
func (r *resolver) groupHosts(group hostrule.Group) (hosts []hostrule.Rule) {
	names := slices.Clone(group.Hosts)
	for _, variable := range group.Variables {
		names = append(names, urlHosts(cmp.Or(r.policy.Env.Set[variable], r.host.Variable(variable)))...)
	}
	for _, listed := range group.Files {
		// A command must not choose the hosts of the next run.
		if path, err := r.host.RealPath(r.host.Path(listed), "/"); err == nil && r.rules.at(path).Access != Write {
			text, _ := untrusted.Read(path) // Most of the files do not exist.
			names = append(names, urlHosts(strings.Join(settingsAbout(text, group.Keys), "\n"))...)
		}
	}
	for _, name := range names {
		rule, err := hostrule.Parse(name)
		if _, isOne := rule.Host(); err == nil && isOne && !slices.Contains(hosts, rule) {
			hosts = append(hosts, rule)
		}
	}
	return hosts
}

// settingsAbout returns the lines of a settings file, in any of the usual formats, that belong to a
// setting whose name holds one of keys.
func settingsAbout(text string, keys []string) (lines []string) {
	pieces := strings.Split(text, "<!--")
	for i, piece := range pieces[1:] {
		_, pieces[i+1], _ = strings.Cut(piece, "-->")
	}
	isAbout := false
	for line := range strings.Lines(strings.Join(pieces, "")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		}
		// A line that starts with a URL, or as an item, goes on with the setting before it.
		name, _, _ := strings.Cut(strings.ToLower(line), "://")
		if bare := strings.Trim(name, `-"' `); bare != "http" && bare != "https" && !strings.HasPrefix(line, "- ") {
			isAbout = slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(name, key) })
		}
		if isAbout {
			lines = append(lines, line)
		}
	}
	return lines
}

// urlHosts returns the host of each web address in text, with its port if it has one.
func urlHosts(text string) (hosts []string) {
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,|"'<>`, r) }
	for word := range strings.FieldsFuncSeq(text, separates) {
		before, rest, _ := strings.Cut(word, "://")
		isWeb := strings.HasSuffix(before, "http") || strings.HasSuffix(before, "https")
		authority, _, _ := strings.Cut(rest, "/")
		u, err := url.Parse("//" + authority[strings.LastIndexByte(authority, '@')+1:])
		if isWeb && err == nil && u.Host != "" {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}
