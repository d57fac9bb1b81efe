package gitconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/plan/credential"
)

// Merging takes time by the number of edits times the size of the file, so both are bounded.
const (
	maxLines = 20_000
	maxEdits = 2_000
)

// listNames are the names of keys whose values add up. Of any other key, the last value counts.
var listNames = []string{
	"fetch", "push", "url", "pushurl", "path", "insteadof", "pushinsteadof", "helper", "extraheader", "directory",
}

// An edit changes the values of one key.
type edit struct {
	key Key
	// section is the spelling of the key's section.
	section       string
	before, after document
}

// A rename gives a section another subsection.
type rename struct {
	from string
	to   item
}

// A difference is what turned one file into another. Its edits come after its renames.
type difference struct {
	renames []rename
	edits   []edit
	// removed lists the groups whose headers are gone.
	removed []string
}

// Merge applies to current the edits that turned base into written.
//
// Edits are by key, so current keeps its comments, its layout and its other changes. Where both sides
// have set a key, written wins. base may lack the secrets that credential.Redact removes.
func Merge(current, base, written string) (string, error) {
	doc, diff, err := compare(current, base, written)
	if err != nil {
		return "", err
	}
	return diff.apply(doc).checkedText()
}

func compare(current, base, written string) (document, difference, error) {
	var docs [3]document
	for i, file := range []struct{ name, text string }{{"present", current}, {"earlier", base}, {"new", written}} {
		var err error
		if docs[i], err = parse(file.text); err != nil {
			return nil, difference{}, fmt.Errorf("the %s config: %w", file.name, err)
		}
		if len(docs[i]) > maxLines {
			return nil, difference{}, fmt.Errorf("the %s config has more than %d lines", file.name, maxLines)
		}
	}
	var diff difference
	before, after := docs[1], docs[2]
	before = diff.findSections(before, after)
	diff.findEdits(before, after)
	if len(diff.edits) > maxEdits {
		return nil, difference{}, fmt.Errorf("the new config changes more than %d keys at once", maxEdits)
	}
	return docs[0], diff, nil
}

// findSections notes the sections that were renamed or removed, and returns before with the new names.
func (d *difference) findSections(before, after document) document {
	added := after.headersMissingFrom(before)
	for _, old := range before.headersMissingFrom(after) {
		// Git renames one section at a time.
		if len(added) == 1 && isRenamed(before.section(old.group), after.section(added[0].group)) {
			d.renames = append(d.renames, rename{old.group, added[0]})
			before, added = before.renamed(old.group, added[0]), nil
		} else {
			d.removed = append(d.removed, old.group)
		}
	}
	return before
}

func isRenamed(before, after document) bool {
	settings := after.settings()
	return len(settings) > 0 && strings.EqualFold(before[0].spelling, after[0].spelling) &&
		slices.Equal(before.renamed(before[0].group, after[0]).settings(), settings)
}

func (d *difference) findEdits(before, after document) {
	edits := map[Key]*edit{}
	var order []*edit
	for side, doc := range []document{after, before} {
		section := ""
		for _, it := range doc {
			if it.kind == header {
				section = it.spelling
			}
			if it.kind != entry {
				continue
			}
			e := edits[it.Key]
			if e == nil {
				e = &edit{key: it.Key, section: section}
				edits[it.Key], order = e, append(order, e)
			}
			if side == 0 {
				e.after = append(e.after, it)
			} else {
				e.before = append(e.before, it)
			}
		}
	}
	for _, e := range order {
		if !slices.Equal(e.before.settings(), e.after.settings()) {
			d.edits = append(d.edits, *e)
		}
	}
}

func (d difference) apply(doc document) document {
	for _, r := range d.renames {
		doc = doc.renamed(r.from, r.to)
	}
	for _, e := range d.edits {
		doc = doc.withEntries(e.key, e.section, e.result(doc.entries(e.key)))
	}
	for _, group := range d.removed {
		// Git also drops a header with its last visible key, which must not take a hidden one along.
		isLeft := func(it item) bool {
			return it.kind == entry && it.group == group && (!isNamedThing(group) || !it.isHidden())
		}
		if !slices.ContainsFunc(doc, isLeft) {
			doc = slices.DeleteFunc(slices.Clone(doc), func(it item) bool { return it.group == group })
		}
	}
	return doc
}

// isNamedThing reports whether a group describes one remote, branch or submodule.
func isNamedThing(group string) bool {
	section, subsection, _ := Key(group).Split()
	return subsection != "" && (section == "remote" || section == "branch" || section == "submodule")
}

// result returns the entries that the key has after the edit, given those that it has now.
func (e edit) result(present document) (out document) {
	_, _, name := e.key.Split()
	if len(e.after) == 1 && len(e.before) <= 1 && len(present) <= 1 && !slices.Contains(listNames, name) {
		return e.after
	}
	// Each earlier entry is paired with the present one that it shows. The unpaired ones are the host's.
	others := slices.Clone(present)
	paired := map[Setting]document{}
	for _, old := range e.before {
		it := others.take(func(it item) bool { return it.Setting == old.Setting })
		if it.kind != entry {
			it = others.take(func(it item) bool { return it.isShownAs(old.Setting) })
		}
		paired[old.Setting] = append(paired[old.Setting], it)
	}
	for _, it := range e.after {
		if pairs := paired[it.Setting]; len(pairs) > 0 {
			it, paired[it.Setting] = pairs[0], pairs[1:]
		} else {
			others.take(func(other item) bool { return other.Setting == it.Setting })
		}
		if it.kind == entry {
			out = append(out, it)
		}
	}
	if slices.Contains(listNames, name) && len(e.before) > 0 {
		return append(out, others...)
	}
	return append(others, out...)
}

// take removes the first item that matches and returns it, or else returns a filler.
func (d *document) take(matches func(item) bool) item {
	i := slices.IndexFunc(*d, matches)
	if i < 0 {
		return item{}
	}
	it := (*d)[i]
	*d = slices.Delete(*d, i, i+1)
	return it
}

// redacted returns what a view without secrets has in the entry's place.
func (it item) redacted() []Setting {
	settings, _ := Parse(credential.Redact(it.text))
	return settings
}

func (it item) isHidden() bool { return len(it.redacted()) == 0 }

func (it item) isShownAs(s Setting) bool {
	shown := it.redacted()
	return len(shown) == 1 && shown[0].Value == s.Value && shown[0].IsBare == s.IsBare
}
