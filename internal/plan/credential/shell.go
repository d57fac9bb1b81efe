package credential

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/shellword"
)

// declarers are the commands of sh, bash and zsh whose arguments are assignments.
var declarers = []string{"export", "declare", "typeset", "readonly", "local", "then", "do", "else", "env"}

// RedactShell returns a shell's start-up file, which is called name, without its secrets, and the names of
// the variables that held them. The result still parses. Where it assigned a secret it now keeps the
// variable's value, so that one which the user passed to the sandbox survives a login shell.
func RedactShell(name, text string) (shown string, variables []string) {
	// A file such as ~/.secrets may hold them under any name.
	base := strings.ToUpper(filepath.Base(name))
	r := shellRedactor{
		text:       text,
		allSecret:  strings.HasSuffix(base, ".ENV") || soundsSecret(base, nameWords(base)),
		hasSetVerb: strings.Contains(name, "fish"),
	}
	for r.at < len(text) {
		r.redactLine()
	}
	out := []byte(r.out.String())
	overwrite(out, looseSecrets(string(out)))
	return string(out), r.variables
}

type shellRedactor struct {
	text string
	// allSecret says that every literal value but a path is a secret.
	allSecret bool
	// hasSetVerb says that the shell assigns by "set NAME VALUE".
	hasSetVerb bool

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
	if r.hasSetVerb {
		r.redactSet()
		return
	}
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
	nameStart := strings.LastIndexFunc(before, func(c rune) bool { return c > 127 || c != '_' && !isAlphanumeric(byte(c)) })
	name := before[nameStart+1:]
	rest := r.text[r.at:]
	if name == "" || rest == "" {
		return
	}
	if !startsAssignment(before[:nameStart+1]) {
		// It is a flag, a part of a URL, or quoted in an alias.
		rest = rest[:lineEnd(rest, 0)]
		quotes := len(rest) - len(strings.TrimLeft(rest, `\"'`))
		value := rest[quotes:][:bareLength(rest[quotes:])]
		if !strings.Contains(value, "$") && inName(name, value) {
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
	isLocal := name != strings.ToUpper(name) && strings.Contains(before, "local ")
	if !isLocal && r.isSecret(name, value) {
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
	case value[0] == '/', value[0] == '~':
		return false
	default:
		return r.allSecret && !isSwitch(nil, value) || InVariable(name, value) || isOneRandomWord(value)
	}
}

// isOneRandomWord reports whether all of value looks generated.
func isOneRandomWord(value string) bool {
	const shortest = 24
	return len(value) >= shortest && countWordChars(value, "+/=_-", len(value)) == len(value) &&
		strings.ContainsAny(value, "0123456789") && looksRandom(value)
}

// redactSet handles a line of fish, which assigns by "set -gx NAME VALUE" or stores "SETUVAR NAME:VALUE".
func (r *shellRedactor) redactSet() {
	end := lineEnd(r.text, r.at)
	line := r.text[r.at:end]
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word[0] == '-' })
	verb := slices.IndexFunc(words, func(word string) bool {
		return word == "set" || word == "setenv" || word == "export" || word == "SETUVAR"
	})
	if verb >= 0 && verb+1 < len(words) {
		name := words[verb+1][:countWordChars(words[verb+1], "_", len(line))]
		rest := strings.TrimLeft(line[strings.Index(line, words[verb+1])+len(name):], " \t:=")
		value := rest[:shellword.Length(rest)]
		if name != "" && r.isSecret(name, value) {
			r.copyTo(end - len(rest))
			r.at += len(value)
			r.variables = append(r.variables, name)
			if words[verb] != "SETUVAR" {
				r.out.WriteString(`"$` + name + `"`)
			}
		}
	}
	r.copyTo(end)
}

func standIn(secret string) string {
	out := []byte(secret)
	overwrite(out, []span{{end: len(out)}})
	return string(out)
}

// looseSecrets finds those that no variable holds, as in an alias or a comment.
func looseSecrets(text string) []span {
	found := slices.Concat(serviceKeys(text), urlPasswords(text))
	for _, marker := range []string{"Bearer ", "bearer ", ": token ", ": Basic ", "pi-Key: ", "pi-key: ", "eyJ"} {
		for _, start := range indexesAfter(text, marker) {
			const shortest = 8
			if length := countWordChars(text[start:], "_-.+/=", len(text)); length >= shortest {
				found = append(found, span{start: start, end: start + length})
			}
		}
	}
	return found
}
