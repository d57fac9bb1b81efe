package hostrule

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// maxSegments bounds a path and a pattern, and so the work of matching them.
const maxSegments = 256

// A Path is the path of a request, in each of the ways that servers read one.
type Path struct {
	// raw is the path as it is sent.
	raw string
	// kept takes %2F for a character of its segment, and split takes it for a slash.
	kept, split []string
	// loose is what the most forgiving server would make of it. Denials are compared with this.
	loose []string
}

var errAmbiguous = errors.New("its path has a dot segment, a backslash or a control character, " +
	"which servers read in different ways")

// ParsePath takes a path as it is sent, without the query. It refuses one that may lead out of
// what it seems to name.
func ParsePath(raw string) (Path, error) {
	rest, isAbsolute := strings.CutPrefix(raw, "/")
	if !isAbsolute || strings.ContainsAny(raw, "?#") {
		return Path{}, errors.New("its target is no path")
	}
	p := Path{raw: raw, kept: strings.Split(rest, "/")}
	for i, segment := range p.kept {
		var err error
		if p.kept[i], err = url.PathUnescape(segment); err != nil {
			return Path{}, errors.New("its path has a % that starts no escape")
		}
	}
	decoded := strings.Join(p.kept, "/")
	p.split = strings.Split(decoded, "/")
	// Behind another proxy, a server decodes twice.
	decoded = unescapeLoosely(decoded)
	if strings.ContainsFunc(decoded, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) {
		return Path{}, errAmbiguous
	}
	for segment := range strings.SplitSeq(decoded, "/") {
		switch segment = loosen(segment); segment {
		case ".", "..":
			return Path{}, errAmbiguous
		case "":
		default:
			p.loose = append(p.loose, segment)
		}
	}
	if max(len(p.split), len(p.loose)) > maxSegments {
		return Path{}, errors.New("its path has too many segments")
	}
	return p, nil
}

// unescapeLoosely decodes each escape, and leaves a % that starts none.
func unescapeLoosely(text string) string {
	pieces := strings.Split(text, "%")
	for i, piece := range pieces[1:] {
		pieces[i+1] = "%" + piece
		if decoded, err := url.PathUnescape("%" + piece); err == nil {
			pieces[i+1] = decoded
		}
	}
	return strings.Join(pieces, "")
}

// loosen drops what some servers ignore in a segment: its parameters, blanks around it, and letter case.
func loosen(segment string) string {
	segment, _, _ = strings.Cut(segment, ";")
	return strings.ToLower(strings.TrimSpace(segment))
}

// String returns the path as it is sent.
func (p Path) String() string { return p.raw }

// onlyScopesHaveSlashes reports whether the path has a %2F, and each is that of an npm package: @scope%2Fname.
func (p Path) onlyScopesHaveSlashes() bool {
	return len(p.split) > len(p.kept) && !slices.ContainsFunc(p.kept, func(segment string) bool {
		slashes := strings.Count(segment, "/")
		return slashes > 1 || slashes == 1 && segment[0] != '@'
	})
}

// A glob is a text with wildcards, held as the pieces between them. A nil glob stands for any number of segments.
type glob []string

func (g glob) matches(text string) bool {
	last := len(g) - 1
	if last == 0 {
		return text == g[0]
	}
	rest, found := strings.CutPrefix(text, g[0])
	for _, piece := range g[1:last] {
		if found {
			_, rest, found = strings.Cut(rest, piece)
		}
	}
	return found && text != "" && strings.HasSuffix(rest, g[last])
}

// A pathPattern has a form for each reading of a Path.
type pathPattern struct {
	written            string
	kept, split, loose []glob
}

// parsePathPattern takes a path in which * stands for any part of one segment, and ** for any segments.
func parsePathPattern(written string) (pathPattern, error) {
	if strings.ContainsAny(written, "?#") {
		return pathPattern{}, errors.New("a rule names a path, and holds for every query; leave out ? and what follows")
	}
	if _, err := ParsePath(written); err != nil {
		return pathPattern{}, err
	}
	p := pathPattern{written: written}
	slashed := strings.NewReplacer("%2F", "/", "%2f", "/").Replace(written)
	for segment := range strings.SplitSeq(written[1:], "/") {
		p.kept = append(p.kept, newGlob(segment))
	}
	for segment := range strings.SplitSeq(slashed[1:], "/") {
		if segment != "**" && strings.Contains(segment, "**") {
			return p, errors.New("** stands alone between slashes, as in /a/**/b")
		}
		p.split = append(p.split, newGlob(segment))
		if segment, _, _ = strings.Cut(segment, ";"); segment != "" {
			loose := newGlob(segment)
			for i, piece := range loose {
				loose[i] = strings.ToLower(unescapeLoosely(piece))
			}
			p.loose = append(p.loose, loose)
		}
	}
	return p, nil
}

func newGlob(segment string) glob {
	if segment == "**" {
		return nil
	}
	pieces := strings.Split(segment, "*")
	for i, piece := range pieces {
		pieces[i], _ = url.PathUnescape(piece) // ParsePath has checked the escapes.
	}
	return pieces
}

// surelyMatches reports whether the pattern holds the path however a server reads it.
func (p pathPattern) surelyMatches(path Path) bool {
	kept, split := matchSegments(p.kept, path.kept), matchSegments(p.split, path.split)
	return kept && split || (kept || split) && path.onlyScopesHaveSlashes()
}

// mayMatch reports whether some server could take the path for one that the pattern holds.
func (p pathPattern) mayMatch(path Path) bool {
	return matchSegments(p.loose, path.loose) || matchSegments(p.kept, path.kept) || matchSegments(p.split, path.split)
}

// matchSegments goes back only to the last **, so its work is at most the product of the two lengths.
func matchSegments(pattern []glob, segments []string) bool {
	at, lastAny, resume := 0, -1, 0
	for i := 0; i < len(segments); {
		switch {
		case at < len(pattern) && pattern[at] == nil:
			lastAny, resume = at, i
			at++
		case at < len(pattern) && pattern[at].matches(segments[i]):
			at++
			i++
		case lastAny < 0:
			return false
		default:
			resume++
			at, i = lastAny+1, resume
		}
	}
	return !slices.ContainsFunc(pattern[at:], func(g glob) bool { return g != nil })
}
