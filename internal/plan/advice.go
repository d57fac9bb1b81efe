package plan

import (
	"slices"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/base/untrusted"
	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

// IsTooWide reports whether a grant of path would open all of a home directory, so that no advice may name it.
func (p *Plan) IsTooWide(path string) bool {
	return paths.IsRoot(path) || slices.ContainsFunc(p.homes, func(home string) bool { return paths.Within(home, path) })
}

// OpensClosed reports whether path has a --read of the user's that opens it, and takes nothing away.
func (p *Plan) OpensClosed(path string) bool {
	rule, _ := p.Rules.find(path)
	return rule.Origin == User && rule.Access == Read && p.Rules.At(paths.Parent(path)).Closes()
}

// Caution says what a user gives up by granting path, or returns "" if that is no key and no guard.
func (p *Plan) Caution(path string, writable bool) string {
	rule := p.Rules.At(path)
	isStore := rule.Access == Deny && rule.Origin == Default && !rule.Closes()
	switch {
	case isStore:
		return "that opens " + rule.Reason
	case len(rule.Secrets) > 0:
		return "that opens the keys in the file"
	case rule.Closes() && looksSecret(path):
		return "that opens what looks like a key"
	case rule.Closes() && slices.ContainsFunc(p.baseDirs, func(base string) bool { return paths.Within(base, path) }):
		return "that opens the logins of many tools"
	case !writable:
		return ""
	case p.OpensClosed(path):
		return "pass it in the place of --read, which would prevail"
	}
	for _, guard := range p.runByHost {
		if paths.Within(path, guard.Path) {
			return "that lifts a guard: " + guard.Reason
		}
	}
	if rule.Access == Read && rule.Origin == Default && rule.MayVanish {
		if p.Rules.InWritable(rule.Path) {
			return "that lifts a guard: " + rule.Reason
		}
		return "that lets the command change what the host runs or obeys: " + rule.Reason
	}
	return ""
}

func looksSecret(path string) bool {
	text, _ := untrusted.Read(path) // A directory is judged by its name alone.
	return credential.InFile(path, text)
}
