package credential

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// This file finds the keys in text of any kind: prose, scripts and source.

// tokenChars may stand in a token, besides letters and digits.
const tokenChars = "_-+/.~"

// schemes precede a token in a header.
var schemes = []string{"bearer", "basic", "token"}

// lineFormats are the extensions of the files in which NAME=VALUE or NAME: VALUE gives a literal value.
var lineFormats = []string{"", ".env", ".sh", ".bash", ".zsh", ".yml", ".yaml", ".md", ".txt", ".ini", ".conf"}

// HideInFile returns the text of a file with its keys overwritten. It goes by their shapes, and by a name
// only where that cannot be a program's identifier, so that source still runs.
func HideInFile(name, text string) string {
	keys := textKeys(text)
	base := filepath.Base(name)
	if slices.Contains(lineFormats, filepath.Ext(base)) || strings.HasPrefix(base, ".env") {
		keys = append(keys, assignedKeys(text)...)
	}
	return hide(text, keys)
}

// HideInBrokenSettings is for settings that cannot be parsed, and takes out all that might be a key.
func HideInBrokenSettings(text string) string {
	text = RedactSettings(text)
	return hide(text, append(textKeys(text), generatedWords(text)...))
}

func hide(text string, keys []span) string {
	if len(keys) == 0 {
		return text
	}
	out := []byte(text)
	overwrite(out, keys)
	return string(out)
}

// textKeys finds the keys that have a known shape or a telling name.
func textKeys(text string) []span {
	return slices.Concat(serviceKeys(text), urlPasswords(text), namedKeys(text))
}

// namedKeys finds the generated words that follow a telling name, as in "x-api-key: WORD".
func namedKeys(text string) (found []span) {
	for _, word := range generatedWords(text) {
		value := text[word.start:word.end]
		name := wordBefore(text, word.start)
		isToken := strings.HasPrefix(value, "eyJ") && isJWTRest(value[3:])
		if isToken || endsInSecretNoun(name) || slices.Contains(schemes, strings.ToLower(name)) {
			found = append(found, word)
		}
	}
	return found
}

// generatedWords finds the words that no person would have chosen.
func generatedWords(text string) (found []span) {
	for at := 0; at < len(text); at++ {
		length := countWordChars(text[at:], tokenChars, len(text))
		if isGenerated(text[at : at+length]) {
			padding := len(text[at+length:]) - len(strings.TrimLeft(text[at+length:], "="))
			found = append(found, span{start: at, end: at + length + padding})
		}
		at += length
	}
	return found
}

func isGenerated(word string) bool {
	const shortest, fewestDigits, uuidLength = 16, 3, 36
	if len(word) < shortest || strings.ContainsAny(word[:1], "/.~") {
		return false
	}
	digits := 0
	for _, c := range []byte(word) {
		if '0' <= c && c <= '9' {
			digits++
		}
	}
	isUUID := len(word) == uuidLength && strings.Trim(strings.ToLower(word), "0123456789abcdef-") == ""
	return isUUID || digits >= fewestDigits && looksRandom(word)
}

// wordBefore returns the name or the flag that the value at text[at:] is given to.
func wordBefore(text string, at int) string {
	const farthest = 80
	before := strings.TrimRight(text[max(0, at-farthest):at], " \t\"'`\\=:")
	start := len(before)
	for start > 0 && countWordChars(before[start-1:], "_-", 1) == 1 {
		start--
	}
	return before[start:]
}

// secretNouns end a name whose value is the secret itself. So API_KEY counts, and API_KEY_HELPER does not.
var secretNouns = []string{
	"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "PASSPHRASE", "PAT", "JWT", "COOKIE", "AUTH",
	"AUTHORIZATION", "BEARER", "CREDENTIAL", "CREDENTIALS", "APIKEY", "PGPASSWORD", "DSN",
}

func endsInSecretNoun(key string) bool {
	if countWordChars(key, "_-", len(key)) < len(key) {
		return false
	}
	name := variableName(key)
	words := nameWords(name)
	return len(words) > 0 && slices.Contains(secretNouns, words[len(words)-1]) && soundsSecret(name, words)
}

// assignedKeys finds the literal values that lines give to variables with a secret's name.
func assignedKeys(text string) (found []span) {
	at := 0
	for line := range strings.Lines(text) {
		name, before, value := SplitLine(line)
		isLiteral := value != "" && !strings.ContainsAny(value, " $`({<[")
		if isLiteral && name == strings.ToUpper(name) && endsInSecretNoun(name) && inName(name, value) {
			found = append(found, span{start: at + len(before), end: at + len(before) + len(value)})
		}
		at += len(line)
	}
	return found
}

// SplitLine reads NAME=VALUE or NAME: VALUE, also in a comment or a list. before is the text up to
// the value, which has no quotes. The name is empty for any other line.
func SplitLine(line string) (name, before, value string) {
	rest := strings.TrimLeft(line, "#-/ \t")
	for _, keyword := range []string{"export ", "declare -x ", "local ", "readonly "} {
		rest = strings.TrimPrefix(rest, keyword)
	}
	name = rest[:countWordChars(rest, "_-", len(rest))]
	rest = strings.TrimLeft(rest[len(name):], " ")
	if name == "" || !strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, ": ") {
		return "", "", ""
	}
	rest = strings.TrimLeft(rest[1:], " \t")
	end := " #"
	if strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'") {
		end, rest = rest[:1], rest[1:]
	}
	value, _, _ = strings.Cut(rest, end)
	return name, line[:len(line)-len(rest)], strings.TrimRight(value, " \t\r\n")
}

// joined returns spans in order, with those that overlap made one.
func joined(spans []span) (apart []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		if last := len(apart) - 1; last >= 0 && s.start <= apart[last].end {
			apart[last].end = max(apart[last].end, s.end)
		} else {
			apart = append(apart, s)
		}
	}
	return apart
}
