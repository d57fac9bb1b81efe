package gitconfig

import (
	"errors"
	"slices"
	"strings"
)

// A document is a file that can be edited. New text is laid out as git would write it.
type document []item

var (
	valueEscaper      = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`)
	subsectionEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// ReplaceValues returns text in which each value is what replace makes of it. It tolerates bad syntax.
func ReplaceValues(text string, replace func(Setting) string) string {
	doc, _ := parse(text)
	for i, it := range doc {
		if it.kind != entry || it.IsBare {
			continue
		}
		if it.Value = replace(it.Setting); it.Value != doc[i].Value {
			doc[i] = newEntry(it.spelling, it.Setting)
		}
	}
	return doc.String()
}

func newEntry(spelling string, s Setting) item {
	text := "\t" + spelling
	if !s.IsBare {
		value := valueEscaper.Replace(s.Value)
		if strings.ContainsAny(value, ";#\r") || strings.Trim(value, " ") != value {
			value = `"` + value + `"`
		}
		text += " = " + value
	}
	return item{Setting: s, kind: entry, text: text + "\n", group: s.Key.group(), spelling: spelling, startsLine: true}
}

func newHeader(spelling, group string) item {
	text := "[" + spelling
	if _, subsection, ok := strings.Cut(strings.TrimSuffix(group, "."), "."); ok {
		text += ` "` + subsectionEscaper.Replace(subsection) + `"`
	}
	return item{kind: header, text: text + "]\n", group: group, spelling: spelling, startsLine: true}
}

func (d document) String() string {
	var out strings.Builder
	isMidLine := false
	for i, it := range d {
		if it.isOpen && i < len(d)-1 {
			it = newEntry(it.spelling, it.Setting)
		}
		if it.startsLine && isMidLine {
			out.WriteByte('\n')
		}
		out.WriteString(it.text)
		isMidLine = !strings.HasSuffix(it.text, "\n") && it.text != byteOrderMark
	}
	return out.String()
}

// checkedText returns the file, once it has read it back and found the intended settings.
func (d document) checkedText() (string, error) {
	text := d.String()
	if settings, err := Parse(text); err != nil || !slices.Equal(settings, d.settings()) {
		return "", errors.New("an edit names a key that cannot be written in git's config")
	}
	return text, nil
}

func (d document) settings() (settings []Setting) {
	for _, it := range d {
		if it.kind == entry {
			settings = append(settings, it.Setting)
		}
	}
	return settings
}

// entries returns the entries of a key, in order.
func (d document) entries(key Key) (found document) {
	for _, it := range d {
		if it.kind == entry && it.Key == key {
			found = append(found, it)
		}
	}
	return found
}

func (d document) values(key Key) (values []string) {
	for _, it := range d.entries(key) {
		values = append(values, it.Value)
	}
	return values
}

// headersMissingFrom returns the first header of each group that other lacks.
func (d document) headersMissingFrom(other document) (found document) {
	seen := map[string]bool{}
	for _, it := range other {
		seen[it.group] = true
	}
	for _, it := range d {
		if it.kind == header && !seen[it.group] {
			found, seen[it.group] = append(found, it), true
		}
	}
	return found
}

// section returns all that lies under the headers of a group.
func (d document) section(group string) document {
	return slices.DeleteFunc(slices.Clone(d), func(it item) bool { return it.group != group })
}

// renamed returns the document with a group's headers replaced.
func (d document) renamed(from string, to item) document {
	d = slices.Clone(d)
	for i, it := range d {
		switch {
		case it.group != from:
			continue
		case it.kind == header:
			d[i] = newHeader(to.spelling, to.group)
		case it.kind == entry:
			d[i].Key = Key(to.group + strings.ToLower(it.spelling))
		}
		d[i].group = to.group
	}
	return d
}

// withEntries gives a key these entries. They take the places of its present ones, and any more go
// to the end of its last section. section is the spelling for a new header.
func (d document) withEntries(key Key, section string, entries document) (out document) {
	end := -1
	for _, it := range d {
		isOfKey := it.kind == entry && it.Key == key
		switch {
		case !isOfKey:
			out = append(out, it)
		case len(entries) == 0:
			continue
		case entries[0].Setting == it.Setting:
			out, entries = append(out, it), entries[1:]
		case !slices.ContainsFunc(entries, func(e item) bool { return e.Setting == it.Setting }):
			out, entries = append(out, newEntry(entries[0].spelling, entries[0].Setting)), entries[1:]
		}
		if it.kind != filler && it.group == key.group() {
			end = len(out)
		}
	}
	if end < 0 && len(entries) > 0 {
		out = append(out, newHeader(section, key.group()))
		end = len(out)
	}
	for i, it := range entries {
		out = slices.Insert(out, end+i, newEntry(it.spelling, it.Setting))
	}
	return out
}
