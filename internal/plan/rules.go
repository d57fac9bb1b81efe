package plan

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
	"github.com/cordon-sandbox/cordon/internal/plan/hostfs"
)

// Access is what a command may do at a path.
type Access int

// The kinds of access, strictest first. The zero value grants nothing.
const (
	// Deny makes reading an error.
	Deny Access = iota
	// Read shows the host's files, read-only.
	Read
	// Private is an empty, writable directory that ends with the sandbox.
	Private
	// OwnHome hides a home directory, and gives the sandbox one of its own. The hidden directories that
	// tools make in that are kept for the workspace's later runs.
	OwnHome
	// Cow shows the host's files, and drops what is written.
	Cow
	// Cache is Cow, but keeps what is written for the workspace's later runs.
	Cache
	// Write changes the host's files.
	Write
)

var accessNames = [...]string{
	Deny: "deny", Read: "read", Private: "private", OwnHome: "home", Cow: "cow", Cache: "cache", Write: "write",
}

func (a Access) String() string { return accessNames[a] }

// Writable reports whether a write succeeds, wherever it lands.
func (a Access) Writable() bool { return a > Read }

// hides reports whether the host's files are out of sight.
func (a Access) hides() bool { return a == Deny || a == Private || a == OwnHome }

// Kind says what a rule's path is, where that changes how the rule is enforced.
type Kind int

// The kinds of rule.
const (
	// KindOrdinary is a file or directory of the host.
	KindOrdinary Kind = iota
	// KindAbsent is a path that does not exist, and that must not be created.
	KindAbsent
	// KindClosed is denied only as one of people's files. Defaults open what tools need in it.
	KindClosed
	// KindState is a directory in cordon's state, which is made when it is needed.
	KindState
	// KindSocket is a Unix socket that the command may connect to.
	KindSocket
	// KindHostSocket is a Unix socket that is denied only to keep the command from connecting to it.
	KindHostSocket
	// KindDevice is a device, or a directory of them, that the command may open.
	KindDevice
	// KindReplaced is a file that shows the rule's Text. Its real content is no secret.
	KindReplaced
	// KindRedacted is a file that shows the rule's Text, since its real content holds a secret, or may come to.
	KindRedacted
	// KindRedactedConfig is KindRedacted for a repository's config. Git cannot do without that, so a
	// backend that cannot show Text leaves it readable.
	KindRedactedConfig
	// KindSettings is a guard on a project's own files, or on a nested checkout's .git file. It is read-only for the
	// command, and the supervisor performs the command's writes, so that it can hold them back.
	KindSettings
)

// A Rule gives a path, and all beneath it that no other rule names, an Access.
type Rule struct {
	Path   string
	Access Access
	Kind   Kind
	Origin Origin
	// Reason says to a person why the rule exists.
	Reason string

	IsDir bool
	// WorldWritable marks a directory that every user may write to on the host, like /tmp.
	WorldWritable bool
	// MayVanish marks a path that may be gone by the time the rule is applied, and then needs no rule.
	MayVanish bool
	// Required marks a default that hides secrets, or that a preset stands for. Inside a writable
	// directory it must be enforced, as a user's rule must.
	Required bool
	// Late marks a rule that came with a grant to a running sandbox.
	Late bool

	// Text is shown in place of the file's content, if HasText says so.
	Text string
	// Secrets names what Text leaves out, each as PATH:NAME, or as the path alone if the names are not known.
	Secrets []string
	// Redirects are the variables, as NAME=VALUE, that move a default cache if it cannot be overlaid.
	Redirects []string
	// Redirected is the path, in the Plan's Redirected, of what runs have kept of this cache while it was moved.
	Redirected string
	// ActAs is the owner of the files, where root works in another user's. Root has no
	// capabilities inside, so it must act as that user. Otherwise ActAs is zero.
	ActAs Owner

	// gitMayAdd marks a file whose Text git could take for a change, and commit in the place of the real content.
	gitMayAdd bool
}

func newRule(loc hostfs.Location, access Access, origin Origin, reason string) Rule {
	return Rule{
		Path:          loc.Path,
		Access:        access,
		Origin:        origin,
		Reason:        reason,
		IsDir:         loc.IsDir(),
		WorldWritable: loc.IsDir() && hostfs.IsWorldWritable(loc.Info),
	}
}

// Hides reports whether the host's content at the path must not be read.
func (r Rule) Hides() bool {
	return r.Access.hides() && r.Kind != KindHostSocket || r.Kind == KindRedacted
}

// HasText reports whether the command sees Text in place of the file's content.
func (r Rule) HasText() bool {
	return r.Kind == KindReplaced || r.Kind == KindRedacted || r.Kind == KindRedactedConfig
}

// Closes reports whether the rule hides people's files as a whole, and not a secret that it knows of.
func (r Rule) Closes() bool { return r.Access == OwnHome || r.Kind == KindClosed }

// IsPointer reports whether a rule of KindSettings is for a .git file. A command need not read its draft of that,
// since git writes what was there.
func (r Rule) IsPointer() bool { return r.Kind == KindSettings && filepath.Base(r.Path) == ".git" }

// IsSharedTemp reports whether the rule is for a directory such as /tmp, in which every user has files.
func (r Rule) IsSharedTemp() bool { return r.Access == Private && r.WorldWritable }

func (r Rule) actsAsOwner() bool { return r.ActAs != Owner{} }

// beats reports whether r prevails over another rule for the same path.
func (r Rule) beats(other Rule) bool {
	if r.Origin != other.Origin {
		return r.Origin > other.Origin
	}
	return r.Access < other.Access
}

// Rules is sorted by path, so that a directory comes before what it holds. The
// first rule is for the root.
type Rules []Rule

// At returns the rule that decides a resolved path.
func (rules Rules) At(path string) Rule { return nearest(path, rules.find) }

func (rules Rules) find(path string) (Rule, bool) {
	i, found := slices.BinarySearchFunc(rules, path, compareToPath)
	if !found {
		return Rule{}, false
	}
	return rules[i], true
}

func compareToPath(r Rule, path string) int { return strings.Compare(r.Path, path) }

func (rules Rules) has(path string) bool {
	_, found := rules.find(path)
	return found
}

// InWritable reports whether a directory above path is one whose writes reach the host.
func (rules Rules) InWritable(path string) bool {
	for path != "" && !paths.IsRoot(path) {
		outer := rules.At(paths.Parent(path))
		if outer.Access == Write {
			return true
		}
		path = outer.Path
	}
	return false
}

// anyBeneath reports whether a rule is for something in dir.
func (rules Rules) anyBeneath(dir string) bool {
	prefix := dir + string(filepath.Separator)
	first, _ := slices.BinarySearchFunc(rules, prefix, compareToPath)
	return first < len(rules) && strings.HasPrefix(rules[first].Path, prefix)
}

// Boundaries returns the rules, but for the root's, at which something changes.
// A mount for any other would only get in the way: git could not rename a new
// config over one.
func (rules Rules) Boundaries() Rules {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool {
		outer := rules.At(paths.Parent(r.Path))
		hasOwnContent := r.Access == Private || r.Access == OwnHome || r.HasText() || r.Kind == KindDevice
		same := r.Access == outer.Access && r.ActAs == outer.ActAs && !hasOwnContent
		return same || paths.IsRoot(r.Path) || r.Kind == KindAbsent && outer.Access == Deny
	})
}

// ruleSet holds the rules, by path, while a Plan is being resolved.
type ruleSet map[string]Rule

// add keeps the rule that beats the other, if the path has one already.
func (set ruleSet) add(r Rule) {
	if old, taken := set[r.Path]; !taken || r.beats(old) {
		set[r.Path] = r
	}
}

func (set ruleSet) has(path string) bool {
	_, taken := set[path]
	return taken
}

func (set ruleSet) at(path string) Rule {
	return nearest(path, func(path string) (Rule, bool) {
		r, found := set[path]
		return r, found
	})
}

func (set ruleSet) sorted() Rules {
	return slices.SortedFunc(maps.Values(set), func(a, b Rule) int { return strings.Compare(a.Path, b.Path) })
}

// nearest returns the rule for path or else for its nearest ancestor that has one, or the zero Rule.
func nearest(path string, lookup func(string) (Rule, bool)) Rule {
	for {
		r, found := lookup(path)
		if found || paths.IsRoot(path) {
			return r
		}
		path = paths.Parent(path)
	}
}
