package credential

import (
	"slices"
	"strings"
)

// This file finds the keys in one string of an agent's settings.

// A Place is where a string stands in a tree of settings.
type Place struct {
	// Path holds the keys that lead there. Lists add none.
	Path []string
	// Previous is the item before it in a list.
	Previous string
}

// Key returns the last key of the path.
func (p Place) Key() string { return p.Path[len(p.Path)-1] }

// VariableName returns the last key in the manner of a variable.
func (p Place) VariableName() string { return variableName(p.Key()) }

// variableTables hold a program's variables, or a request's headers or parameters.
var variableTables = []string{"ENV", "ENVIRONMENT", "SET", "HEADERS", "HTTP_HEADERS", "QUERY_PARAMS"}

// commandKeys hold a command line, or a part of one.
var commandKeys = []string{"ARGS", "COMMAND", "NOTIFY", "API_KEY_HELPER"}

// IsCommand reports whether the string is a command line, or a part of one.
func (p Place) IsCommand() bool { return slices.Contains(commandKeys, p.VariableName()) }

// verdicts are what a permission rule gives a pattern, which may be any word.
var verdicts = []string{"allow", "ask", "deny"}

// ReplaceInSetting returns value with each key in it passed through replace.
func ReplaceInSetting(place Place, value string, replace func(key string) string) string {
	var out strings.Builder
	at := 0
	for _, key := range joined(settingKeys(place, value)) {
		out.WriteString(value[at:key.start] + replace(value[key.start:key.end]))
		at = key.end
	}
	return out.String() + value[at:]
}

func settingKeys(place Place, value string) []span {
	if len(References(place, value)) > 0 && !strings.Contains(value, ":-") && len(generatedWords(value)) == 0 {
		return urlPasswords(value)
	}
	if isWholeSecret(place, value) {
		scheme, _, _ := strings.Cut(value, " ")
		if len(scheme) < len(value) && slices.Contains(schemes, strings.ToLower(scheme)) {
			return []span{{start: len(scheme) + 1, end: len(value)}}
		}
		return []span{{end: len(value)}}
	}
	found := textKeys(value)
	for i, key := range found {
		// The proxy swaps a key together with its issuer's prefix.
		for ; key.start > 0 && countWordChars(value[key.start-1:], "_-.", 1) == 1; key.start-- {
			found[i].start--
		}
	}
	if place.isIn(variableTables) || place.IsCommand() {
		found = append(found, argumentKeys(value)...)
	}
	if name := place.VariableName(); strings.HasSuffix(name, "KEY_HELPER") || HoldsHeaders(name) {
		found = append(found, generatedWords(value)...)
	}
	// An agent saves each command that its user has allowed for good, with any password in it.
	if place.Key() == "allow" && strings.HasPrefix(value, "Bash(") {
		command := strings.TrimRight(value, ":*)")
		found = slices.Concat(found, argumentKeys(command), generatedWords(command))
	}
	return append(found, urlKeys(place, value)...)
}

func (p Place) isIn(tables []string) bool {
	return len(p.Path) > 1 && slices.Contains(tables, variableName(p.Path[len(p.Path)-2]))
}

func isWholeSecret(place Place, value string) bool {
	name := place.VariableName()
	isPath := strings.HasPrefix(value, "/") || strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./")
	isWord := countWordChars(value, tokenChars+"=", len(value)) == len(value)
	switch {
	case value == "", slices.Contains(verdicts, value), isPath && !isGenerated(value[1:]), value == "true",
		value == "false":
		return false
	case place.isIn(variableTables):
		isNamed := inName(name, value) && name != "MAX_THINKING_TOKENS" && !strings.HasSuffix(name, "_MS")
		return isNamed || isWord && isGenerated(value) && !isIdentifierName(name)
	case strings.HasPrefix(place.Previous, "-") && endsInSecretNoun(place.Previous):
		return value[0] != '-'
	case place.IsCommand():
		return isWord && !strings.Contains(value, "=") && isGenerated(value) &&
			!isIdentifierName(variableName(place.Previous))
	case name == "KEY", name == "AUTH":
		return isGenerated(value)
	default:
		return endsInSecretNoun(place.Key())
	}
}

// isIdentifierName reports whether a variable's name says that its generated value only names something.
func isIdentifierName(name string) bool {
	words := nameWords(name)
	nouns := []string{"ID", "MODEL", "PROJECT", "ORG", "TENANT", "VERSION", "REF", "REV", "COMMIT"}
	return len(words) > 0 && slices.Contains(nouns, words[len(words)-1])
}

// argumentKeys finds the values of NAME=VALUE, --name VALUE and Name: VALUE with a secret's name, in a command line.
func argumentKeys(text string) (found []span) {
	for at := 0; at < len(text); at++ {
		length := countWordChars(text[at:], "_-", len(text))
		name, rest := text[at:at+length], text[at+length:]
		at += length
		isGiven := strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ": ") ||
			strings.HasPrefix(rest, " ") && strings.HasPrefix(name, "--")
		if !isGiven || !endsInSecretNoun(name) {
			continue
		}
		rest = strings.TrimLeft(rest[1:], ` "'`)
		if scheme, after, _ := strings.Cut(rest, " "); slices.Contains(schemes, strings.ToLower(scheme)) {
			rest = after
		}
		value, _, _ := strings.Cut(rest[:bareLength(rest)], "&")
		if value != "" && !strings.ContainsAny(value[:1], "$-/~{") {
			found = append(found, span{start: len(text) - len(rest), end: len(text) - len(rest) + len(value)})
		}
	}
	return found
}

// urlKeys finds the keys that a server's URL carries in its user, path or query. The path of a
// model's base URL often has an account's number, and stays.
func urlKeys(place Place, text string) (found []span) {
	name := place.VariableName()
	isServer := strings.HasSuffix(name, "URL") || place.IsCommand() || place.isIn(variableTables)
	for _, start := range indexesAfter(text, "://") {
		address := text[start : start+bareLength(text[start:])]
		found = append(found, shift(argumentKeys(address), start)...)
		if !isServer || strings.Contains(name, "BASE") {
			continue
		}
		at := start
		for part := range strings.SplitSeq(strings.NewReplacer("?", "/", "=", "/", "&", "/").Replace(address), "/") {
			if user, _, hasUser := strings.Cut(part, "@"); (at > start || hasUser) && isGenerated(user) {
				found = append(found, span{start: at, end: at + len(user)})
			}
			at += len(part) + 1
		}
	}
	return found
}

// References returns the variables that a setting takes its value from, as in "${TOKEN}",
// "{env:TOKEN}" or env_key = "TOKEN".
func References(place Place, value string) (names []string) {
	isName := func(text string) bool {
		return text != "" && countWordChars(text, "_", len(text)) == len(text) && text == strings.ToUpper(text) &&
			!isGenerated(text) && (text[0] > '9' || text[0] < '0')
	}
	saysSo := func(key string) bool { return strings.HasPrefix(key, "env_") || strings.HasSuffix(key, "_env_var") }
	if slices.ContainsFunc(place.Path[max(0, len(place.Path)-2):], saysSo) && isName(value) {
		return []string{value}
	}
	for _, opening := range []string{"$", "${", "{env:"} {
		for _, start := range indexesAfter(value, opening) {
			// Within a word, a dollar sign is more likely a part of a password.
			isInWord := opening == "$" && start > 1 && value[start-2] != ' '
			if name := value[start:][:countWordChars(value[start:], "_", len(value))]; isName(name) && !isInWord {
				names = append(names, name)
			}
		}
	}
	return names
}

// MarkedStandIn returns a stand-in for a token that holds tag, and is at least as long as the token. It keeps
// a signed JWT's claims, which clients read, and which are of no use without the signature.
func MarkedStandIn(tag, token string) string {
	kept := prefixLength(token)
	if dot := strings.LastIndexByte(token, '.'); strings.HasPrefix(token, "eyJ") && strings.Count(token, ".") == 2 &&
		dot < len(token)-1 {
		kept = dot + 1
	}
	return token[:kept] + tag + strings.Repeat("0", max(0, len(token)-kept-len(tag)))
}
