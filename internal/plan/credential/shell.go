package credential

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
)

// declarers are the commands of sh, bash and zsh whose arguments are assignments.
var declarers = []string{"export", "declare", "typeset", "readonly", "local", "then", "do", "else", "env"}

// secretFileNames are patterns for the names, in upper case, of files that may hold secrets under any name.
var secretFileNames = []string{
	".ENV", "*SECRET*", "*TOKEN*", "*CREDENTIAL*", "*PASSWORD*", "*API*KEY*", "*KEYS", "*KEYS.*",
}

// RedactShell returns a shell's start-up file, which is called name, without its secrets, and the names of
// the variables that held them. The result still parses. Where it assigned a secret it now keeps the
// variable's value, so that one which the user passed to the sandbox survives a login shell.
func RedactShell(name, text string) (shown string, variables []string) {
	base := strings.ToUpper(filepath.Base(name))
	r := shellRedactor{text: text, allSecret: matchesAny(secretFileNames, base)}
	if strings.Contains(name, "fish") {
		r.isFish = true
		r.redactSets()
	}
	for r.at < len(r.text) {
		r.redactLine()
	}
	out := []byte(r.out.String())
	overwrite(out, looseSecrets(string(out)))
	return string(out), r.variables
}

type shellRedactor struct {
	text string
	// allSecret says that a variable's literal value is a secret, unless it is short or a path.
	allSecret bool
	// isFish says that the shell assigns by "set NAME VALUE", and has no ${NAME-}.
	isFish bool

	// out holds what has become of text[:at].
	at        int
	out       strings.Builder
	variables []string
}

func (r *shellRedactor) copyTo(end int) {
	r.out.WriteString(r.text[r.at:end])
	r.at = end
}

// redactLine handles the next line, and those that a value on it takes in. Each line is read by itself,
// so that syntax which this does not know cannot hide the rest of the file from it.
func (r *shellRedactor) redactLine() {
	start := r.at
	for {
		end := lineEnd(r.text, r.at)
		offset := strings.IndexByte(r.text[r.at:end], '=')
		if offset < 0 {
			r.copyTo(end)
			return
		}
		before := r.text[start : r.at+offset]
		r.copyTo(r.at + offset + 1)
		r.redactValue(before)
	}
}

// redactValue handles what follows an "=". before is its line up to there.
func (r *shellRedactor) redactValue(before string) {
	before = strings.TrimSuffix(before, ":") // A default is assigned by ${NAME:=VALUE}.
	nameStart := strings.LastIndexFunc(before, func(c rune) bool { return countWordChars(string(c), "_", 1) == 0 })
	name := before[nameStart+1:]
	rest := r.text[r.at:]
	isArithmetic := strings.LastIndex(before, "((") > strings.LastIndex(before, "))")
	if name == "" || rest == "" || isArithmetic {
		return
	}
	if r.isFish || !startsAssignment(before[:nameStart+1]) {
		// It is a flag, a part of a URL, or quoted in an alias.
		rest = rest[:lineEnd(rest, 0)]
		quotes := len(rest) - len(strings.TrimLeft(rest, `\"'`))
		value := rest[quotes:][:bareLength(rest[quotes:])]
		if value != "" && !strings.Contains(value, "$") && hasSecretName(name, value) {
			r.copyTo(r.at + quotes)
			r.out.WriteString(standIn(value))
			r.at += len(value)
		}
		return
	}
	if strings.Contains(before, "#") {
		rest = rest[:lineEnd(rest, 0)]
	}
	value := rest[:shellword.Length(rest)]
	if r.isSecret(name, value) {
		r.out.WriteString("${" + name + "-}")
		r.at += len(value)
		r.variables = append(r.variables, name)
	}
}

// startsAssignment reports whether a word that follows before, on its line, is an assignment if it looks like one.
func startsAssignment(before string) bool {
	if strings.Count(before, `"`)%2 == 1 || strings.Count(before, "'")%2 == 1 {
		return false
	}
	command := strings.TrimLeft(before[strings.LastIndexAny(before, ";&|({)#")+1:], "\ufeff")
	if command != "" && !strings.ContainsAny(command[len(command)-1:], " \t") {
		return false
	}
	words := strings.Fields(command)
	return len(words) == 0 || slices.Contains(declarers, words[0]) || strings.Contains(words[0], "=")
}

// isSecret judges a value as it is written, with its quotes.
func (r *shellRedactor) isSecret(name, written string) bool {
	value := strings.Trim(written, `"'`)
	isComputed := strings.ContainsAny(value, "$`") && !strings.HasPrefix(written, "'")
	switch {
	case value == "", value[0] == '(':
		return false
	case len(serviceKeys(value)) > 0:
		return true
	case isComputed:
		// A password manager cannot be reached from inside. Functions use names in lower case for their own ends.
		return name == strings.ToUpper(name) && inName(name, value)
	case value[0] == '~':
		return false
	case value[0] == '/':
		return hasSecretName(name, value)
	default:
		const shortest = 6
		isListed := r.allSecret && name == strings.ToUpper(name) && len(value) >= shortest
		return isListed || hasSecretName(name, value) || isOneRandomWord(value)
	}
}

// hasSecretName is inName, except that a script's own variable such as "key" or "auth" needs more to count.
func hasSecretName(name, value string) bool {
	upper := strings.ToUpper(name)
	isTelling := name == upper || looksRandom(value) || soundsSecret(upper, nil) || strings.HasSuffix(upper, "_KEY")
	return isTelling && inName(name, value)
}

// isOneRandomWord reports whether all of value looks generated.
func isOneRandomWord(value string) bool {
	const shortest = 24
	return len(value) >= shortest && countWordChars(value, "+/=_-", len(value)) == len(value) &&
		strings.ContainsAny(value, "0123456789") && looksRandom(value)
}

// redactSets is a first pass for fish, which assigns by "set -gx NAME VALUE" and stores "SETUVAR NAME:VALUE".
func (r *shellRedactor) redactSets() {
	for _, match := range fishSet().FindAllStringSubmatchIndex(r.text, -1) {
		name, start := r.text[match[4]:match[5]], match[1]
		value := r.text[start:][:shellword.Length(r.text[start:])]
		if start < r.at || !r.isSecret(name, value) {
			continue
		}
		r.copyTo(start)
		r.at += len(value)
		r.variables = append(r.variables, name)
		if r.text[match[2]:match[3]] != "SETUVAR" {
			r.out.WriteString(`"$` + name + `"`)
		}
	}
	r.copyTo(len(r.text))
	r.text = r.out.String()
	r.at = 0
	r.out.Reset()
}

var fishSet = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(set|setenv|SETUVAR)(?:[ \t]+-[\w-]+)*[ \t]+(\w+)(?::|(?:[ \t]|\\\r?\n)+)`)
})

func standIn(secret string) string {
	out := []byte(secret)
	overwrite(out, []span{{end: len(out)}})
	return string(out)
}

// secretMarkers come before a secret in a command line or a header.
var secretMarkers = []string{
	"Bearer ", "bearer ", ": token ", ": Basic ", "pi-Key: ", "pi-key: ", "--token ", "--password ", "--api-key ",
}

// looseSecrets finds those that no variable holds, as in an alias or a comment.
func looseSecrets(text string) []span {
	found := slices.Concat(serviceKeys(text), urlPasswords(text))
	add := func(start, shortest int) {
		if length := countWordChars(text[start:], "_-.+/=", len(text)); length >= shortest {
			found = append(found, span{start: start, end: start + length})
		}
	}
	for _, marker := range secretMarkers {
		for _, start := range indexesAfter(text, marker) {
			add(start, 2)
		}
	}
	for _, start := range indexesAfter(text, "eyJ") {
		if isJWTRest(text[start:]) {
			add(start, 1)
		}
	}
	// This is curl's -u USER:PASSWORD.
	for _, start := range indexesAfter(text, " -u ") {
		user := countWordChars(text[start:], "_-.@", len(text))
		isCurl := strings.Contains(text[strings.LastIndexByte(text[:start], '\n')+1:start], "curl")
		if isCurl && strings.HasPrefix(text[start+user:], ":") {
			add(start+user+1, 1)
		}
	}
	return found
}
