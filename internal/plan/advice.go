package plan

import (
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

// IsTooWide reports whether a grant of path would open all of a home directory, so that no advice may name it.
func (p *Plan) IsTooWide(path string) bool {
	return paths.IsRoot(path) ||
		slices.ContainsFunc(p.homes, func(home string) bool { return paths.Within(home, path) })
}

// OpensClosed reports whether path has a --read of the user's that opens it, and takes nothing away.
func (p *Plan) OpensClosed(path string) bool {
	rule, _ := p.Rules.find(path)
	return rule.Origin == User && rule.Access == Read && p.Rules.At(paths.Parent(path)).Closes()
}

// Caution says what a user gives up by granting path, or returns "" if that is no key and no guard.
func (p *Plan) Caution(path string, writable bool) string {
	var effects []string
	if key := p.keyAt(path); key != "" {
		effects = append(effects, "opens "+key)
	}
	if guard := p.guardAt(path); guard != "" && writable {
		effects = append(effects, "lifts a guard: "+guard)
	}
	if writable && p.OpensClosed(path) {
		effects = append(effects, "must take the place of --read")
	}
	if len(effects) == 0 {
		return ""
	}
	return "that " + strings.Join(effects, ", and ")
}

// keyAt names the secrets that a grant of path would open, or returns "".
func (p *Plan) keyAt(path string) string {
	switch rule := p.Rules.At(path); {
	case rule.Access == Deny && rule.Origin == Default && !rule.Closes():
		return rule.Reason
	case len(rule.Secrets) > 0:
		return "the keys in the file"
	case rule.Closes() && looksSecret(path):
		return "what looks like a key"
	case rule.Closes() && slices.ContainsFunc(p.baseDirs, func(base string) bool { return paths.Within(base, path) }):
		return "the logins of many tools"
	default:
		return ""
	}
}

// guardAt says why the host must be able to trust path, or returns "".
func (p *Plan) guardAt(path string) string {
	for _, guard := range p.runByHost {
		if paths.Within(path, guard.Path) {
			return guard.Reason
		}
	}
	switch rule := p.Rules.At(path); {
	case rule.Access != Read || rule.Origin != Default || !rule.MayVanish:
		return ""
	case !p.Rules.InWritable(rule.Path):
		return "the host runs or obeys what is there"
	case rule.Kind == KindRedacted:
		return ""
	default:
		return rule.Reason
	}
}

func looksSecret(path string) bool {
	text, _ := untrusted.Read(path) // A directory is judged by its name alone.
	return credential.InFile(path, text)
}
