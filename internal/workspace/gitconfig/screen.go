package gitconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// A Repository is what Screen must know about the owner of a config.
type Repository struct {
	// GitDir is the real path of the folder that holds the config.
	GitDir string
	// Top is its work tree, or "".
	Top  string
	Home string
	// IsNew says that the run made this repository, so it has no earlier remotes or format to protect.
	IsNew bool
	// Writable reports whether a sandboxed command can, or once could, write a path. The path is
	// absolute and clean, but may lead through links. If Writable is nil, every path counts.
	Writable func(path string) bool
	// Inherited is the text of the settings that also apply: the global config, and for a
	// config.worktree the repository's config too.
	Inherited string
	// Initial is the text of this config when the run began. With it, a remote that one edit removes
	// or renames cannot come back with another URL in a later one.
	Initial string
	// Former has the RemoteDigests of earlier runs, for a remote that one run removes and a later one adds.
	Former map[string]string
}

// RemoteDigests returns, by their keys, a digest of each remote's URLs and of its push URLs, which may hold tokens.
func RemoteDigests(text string) map[string]string {
	digests := map[string]string{}
	doc, _ := parse(text) // Git finds no remote in a broken config either.
	for _, it := range doc {
		if _, remote, _ := it.Key.Split(); isRemoteURL(it.Key) {
			for _, key := range []Key{remoteKey(remote, "url"), remoteKey(remote, "pushurl")} {
				digests[string(key)] = doc.entries(key).digest()
			}
		}
	}
	return digests
}

func (d document) digest() string {
	digest := sha256.New()
	for _, it := range d {
		fmt.Fprintf(digest, "%q", it.Value)
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// A judge decides which edits are inert.
type judge struct {
	Repository
	inherited, initial, current document
	// result is current with the edits that have passed so far.
	result   document
	withheld []string
}

// Screen is Merge for the inert edits alone: those that make the host run no program, and send no push
// to another URL. withheld names the keys of the others, such as "core.hooksPath".
func Screen(current, base, written string, repo Repository) (merged string, withheld []string, err error) {
	doc, diff, err := compare(current, base, written)
	if err != nil {
		return "", nil, err
	}
	j := judge{Repository: repo, current: doc, result: doc}
	j.inherited, _ = parse(repo.Inherited)
	j.initial, _ = parse(repo.Initial)
	inert := j.screen(diff)
	merged, err = j.withoutLostRemotes(inert.apply(doc), inert.renames).checkedText()
	return merged, j.withheld, err
}

func (j *judge) screen(diff difference) (inert difference) {
	inert.removed = diff.removed
	for _, r := range diff.renames {
		if j.allowsRename(r) {
			inert.renames = append(inert.renames, r)
			j.result = j.result.renamed(r.from, r.to)
			continue
		}
		for _, it := range j.current.renamed(r.from, r.to).section(r.to.group) {
			if it.kind == entry {
				j.withhold(r.to.spelling, it)
			}
		}
	}
	// The URLs go first, since they decide which names are remotes.
	passed := map[Key]bool{}
	for _, wantsURL := range []bool{true, false} {
		for _, e := range diff.edits {
			if isRemoteURL(e.key) != wantsURL {
				continue
			}
			entries := e.result(j.result.entries(e.key))
			isRemoved := isNamedThing(e.key.group()) && slices.Contains(diff.removed, e.key.group())
			if passed[e.key] = isRemoved || j.allows(e.key, entries); passed[e.key] {
				j.result = j.result.withEntries(e.key, e.section, entries)
			}
		}
	}
	for _, e := range diff.edits {
		if passed[e.key] {
			inert.edits = append(inert.edits, e)
		} else {
			j.withhold(e.section, slices.Concat(e.after, e.before)[0])
		}
	}
	return inert
}

func (j *judge) withhold(section string, it item) {
	name := string(it.Key)
	if strings.HasPrefix(name, it.group) && it.group != "" {
		name = section + it.group[len(section):] + it.spelling
	}
	if !slices.Contains(j.withheld, name) {
		j.withheld = append(j.withheld, name)
	}
}

// allows reports whether a key may come to have these entries.
func (j *judge) allows(key Key, entries document) bool {
	present := j.result.entries(key).settings()
	if slices.Equal(present, entries.settings()) {
		return true
	}
	rule, isKnown := ruleFor(key)
	section, remote, _ := key.Split()
	switch {
	case !isKnown:
		return false
	case isRemoteURL(key):
		if !isRemoteName(remote) || !j.keepsURLs(key, entries) {
			return false
		}
	case len(entries) == 0:
		return j.IsNew || !rule.isPermanent
	case section == "remote" && remote != "" && !j.isDestination(remote):
		// Git takes the name of a remote that has no URL for a path.
		return false
	}
	return !slices.ContainsFunc(entries.settings(), func(s Setting) bool {
		return !slices.Contains(present, s) && rule.accepts != nil && !rule.accepts(j, s)
	})
}

// allowsRename lets a branch or a remote take all its settings along, since the user chose them.
func (j *judge) allowsRename(r rename) bool {
	section, name, _ := Key(r.to.group).Split()
	if !isNamedThing(r.from) || !isNamedThing(r.to.group) || strings.Contains(r.from+name, "\x00") {
		return false
	}
	if section != "remote" {
		return section == "branch"
	}
	renamed := j.result.renamed(r.from, r.to)
	url, pushURL := remoteKey(name, "url"), remoteKey(name, "pushurl")
	return isRemoteName(name) && len(renamed.entries(url)) > 0 &&
		j.keepsURLs(url, renamed.entries(url)) && j.keepsURLs(pushURL, renamed.entries(pushURL))
}

// keepsURLs reports whether these entries for a remote's url or pushurl leave the remote where it led.
func (j *judge) keepsURLs(key Key, entries document) bool {
	_, remote, _ := key.Split()
	switch {
	case j.inherited.hasRemote(remote):
		return false
	case j.IsNew:
		return true
	}
	for _, earlier := range []document{j.initial, j.current} {
		if earlier.hasRemote(remote) {
			return slices.EqualFunc(earlier.entries(key), entries, func(old, it item) bool {
				return old.Setting == it.Setting || old.isShownAs(it.Setting)
			})
		}
	}
	former, isKnown := j.Former[string(key)]
	return !isKnown || former == entries.digest()
}

// withoutLostRemotes mends the settings that name a remote which doc no longer has, as git does in a
// later step. Left alone, such a name would be a path in the work tree.
func (j *judge) withoutLostRemotes(doc document, renames []rename) (out document) {
	for _, it := range doc {
		rule, _ := ruleFor(it.Key)
		isLost := rule.namesRemote && j.current.hasRemote(it.Value) &&
			!doc.hasRemote(it.Value) && !j.inherited.hasRemote(it.Value)
		if isLost {
			i := slices.IndexFunc(renames, func(r rename) bool { return r.from == remoteKey(it.Value, "").group() })
			if i < 0 {
				continue
			}
			_, it.Value, _ = Key(renames[i].to.group).Split()
			it = newEntry(it.spelling, it.Setting)
		}
		out = append(out, it)
	}
	return out
}

func remoteKey(remote, name string) Key { return Key("remote." + remote + "." + name) }

func isRemoteURL(key Key) bool {
	section, remote, name := key.Split()
	return section == "remote" && remote != "" && (name == "url" || name == "pushurl")
}

// isRemoteName refuses a name that is also a URL or a path, whose place the remote would take.
func isRemoteName(name string) bool {
	return !strings.ContainsAny(name[:1], "-./~") && !strings.ContainsAny(name, `:\`)
}

func (d document) hasRemote(name string) bool {
	url := remoteKey(name, "url")
	return slices.ContainsFunc(d, func(it item) bool { return it.Key == url })
}
