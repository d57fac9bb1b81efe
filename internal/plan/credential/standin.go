package credential

import (
	"bytes"
	"slices"
	"strings"
)

// publicPrefixes start the names of variables that a bundler puts into the pages that it builds.
var publicPrefixes = []string{
	"NEXT_PUBLIC_", "VITE_", "REACT_APP_", "EXPO_PUBLIC_", "NUXT_PUBLIC_", "PUBLIC_", "GATSBY_", "VUE_APP_",
}

// registryNames are patterns for the names, in upper case, that hold a package registry's token of any shape.
var registryNames = []string{
	"*_AUTHTOKEN", "_AUTH", "*__AUTH", "_PASSWORD", "*__PASSWORD", "NPM_TOKEN", "NPM_AUTH_TOKEN", "NODE_AUTH_TOKEN",
	"YARN_NPM_AUTH_TOKEN", "CARGO_REGISTR*_TOKEN", "TWINE_PASSWORD", "UV_PUBLISH_TOKEN", "POETRY_PYPI_TOKEN_*",
	"GEM_HOST_API_KEY", "NUGET_API_KEY",
}

// AWS issues its secrets without a prefix. A local emulator's are shorter than shortestAWSSecret.
var awsSecretNames = []string{"*AWS_SECRET_ACCESS_KEY", "*AWS_SESSION_TOKEN"}

const shortestAWSSecret = 40

// WithStandIns returns a project's .env or .npmrc with a stand-in for each service's key, and the names
// of those settings. A stand-in keeps the key's prefix and length, which clients check. All else stays,
// since a project cannot start without its local passwords.
func WithStandIns(text string) (shown string, names []string) {
	out := []byte(text)
	for at := 0; at < len(text); {
		name, value, end := nextSetting(text, at)
		if !slices.ContainsFunc(publicPrefixes, func(start string) bool { return strings.HasPrefix(name, start) }) {
			keys := append(shift(serviceKeys(text[at:end]), at), keysByName(name, text, value)...)
			overwrite(out, keys)
			if len(keys) > 0 && name != "" {
				names = append(names, string(out[at+strings.Index(text[at:], name):][:len(name)]))
			}
		}
		at = end
	}
	return string(out), names
}

// nextSetting reads the line that starts at text[at:], with the lines that its value's quotes take in.
// The name is empty if it sets nothing. A setting in a comment counts, since its key may still be valid.
func nextSetting(text string, at int) (name string, value span, end int) {
	end = lineEnd(text, at)
	before, after, assigns := strings.Cut(text[at:end], "=")
	words := strings.Fields(strings.TrimLeft(before, "\ufeff#; \t"))
	if !assigns || len(words) == 0 {
		return "", span{}, end
	}
	name = words[len(words)-1]
	start := end - len(strings.TrimLeft(after, " \t"))
	if strings.HasPrefix(text[start:], "-----BEGIN") && HoldsPrivateKey(text[start:end]) {
		end = lineEnd(text, start+max(0, strings.Index(text[start:], "-----END")))
	}
	if start == end || !strings.ContainsRune("\"'`", rune(text[start])) {
		return name, span{start: start, end: start + bareLength(text[start:end])}, end
	}
	length := strings.IndexByte(text[start+1:], text[start])
	// Only a private key takes in more lines. Otherwise one stray quote would hide the settings after it.
	if length < 0 || start+length >= end && !HoldsPrivateKey(text[start:start+length]) {
		return name, span{start: start + 1, end: end}, end
	}
	return name, span{start: start + 1, end: start + 1 + length}, lineEnd(text, start+1+length)
}

// lineEnd returns the index past the line that holds text[at].
func lineEnd(text string, at int) int {
	if length := strings.IndexByte(text[at:], '\n'); length >= 0 {
		return at + length + 1
	}
	return len(text)
}

// bareLength measures the start of text up to a blank or a quote.
func bareLength(text string) int {
	if length := strings.IndexAny(text, " \t\r\n\"'`"); length >= 0 {
		return length
	}
	return len(text)
}

// keysByName finds the key in a setting whose name says that a service has issued it.
func keysByName(name, text string, value span) []span {
	content := text[value.start:value.end]
	// In an .npmrc, a registry's address comes before the name.
	key := strings.ToUpper(name[strings.LastIndexByte(name, ':')+1:])
	switch {
	case content == "", content[0] == '$', len(issuedKeys(content)) > 0:
		return nil
	case matchesAny(registryNames, key), matchesAny(awsSecretNames, key) && len(content) >= shortestAWSSecret:
		return []span{value}
	case strings.HasSuffix(key, "REGISTRY"), strings.HasSuffix(key, "INDEX_URL"):
		return shift(urlPasswords(content), value.start)
	default:
		return nil
	}
}

// serviceKeys finds the keys that are such under any name.
func serviceKeys(text string) []span { return append(issuedKeys(text), privateKeys(text)...) }

// privateKeys finds the bodies of the private keys in PEM form.
func privateKeys(text string) (found []span) {
	starts := append(indexesAfter(text, "PRIVATE KEY-----"), indexesAfter(text, "PRIVATE KEY BLOCK-----")...)
	for _, start := range starts {
		line := text[strings.LastIndexByte(text[:start], '\n')+1 : start]
		if strings.LastIndex(line, "-----END") > strings.LastIndex(line, "-----BEGIN") {
			continue
		}
		if length := strings.Index(text[start:], "-----END"); length >= 0 {
			found = append(found, span{start: start, end: start + length})
		}
	}
	return found
}

// urlPasswords finds the passwords in URLs, but for those that come from a variable.
func urlPasswords(text string) (found []span) {
	for _, start := range indexesAfter(text, "://") {
		if !hasURLPassword(text[start:]) {
			continue
		}
		end := start + strings.IndexByte(text[start:], '@')
		start += strings.IndexByte(text[start:], ':') + 1
		if text[start] != '$' {
			found = append(found, span{start: start, end: end})
		}
	}
	return found
}

// indexesAfter returns the index past each occurrence of marker.
func indexesAfter(text, marker string) (found []int) {
	for at := 0; ; {
		offset := strings.Index(text[at:], marker)
		if offset < 0 {
			return found
		}
		at += offset + len(marker)
		found = append(found, at)
	}
}

func shift(spans []span, by int) []span {
	for i := range spans {
		spans[i].start += by
		spans[i].end += by
	}
	return spans
}

// overwrite replaces the letters and digits in each span with a filler that says what it is. Punctuation
// and escapes stay, so that the text around a span still parses.
func overwrite(text []byte, spans []span) {
	const word = "STANDIN"
	for _, s := range spans {
		secret := text[s.start:s.end]
		filled := 0
		for i, c := range secret {
			if !isAlphanumeric(c) || bytes.HasSuffix(secret[:i], []byte(`\`)) {
				continue
			}
			secret[i] = '0'
			if filled < len(word) {
				secret[i] = word[filled]
			}
			filled++
		}
	}
}
