package credential

import (
	"crypto/sha3"
	"strings"
)

// mark is in each stand-in that has room for it.
const mark = "STANDIN"

// IsStandIn reports whether a value is plainly one.
func IsStandIn(value string) bool { return strings.Contains(value, mark) }

// StandIn returns what a sandbox has in the place of a named secret. It has the value's length and
// prefix, and stays the same when the value is replaced by another of its kind.
func StandIn(name, value string) string {
	const hex, alphanumeric = "0123456789abcdef", "0123456789abcdefghijklmnopqrstuv"
	kept := prefixLength(value)
	rest := []byte(value[kept:])
	letters, separators := alphanumeric, ""
	if strings.Trim(string(rest), hex+"-") == "" && countWordChars(string(rest), "", 1) == 1 {
		letters, separators = hex, "-"
	} else if strings.HasPrefix(value, "eyJ") {
		separators = "."
	}
	for i, random := range sha3.SumSHAKE128([]byte(name), len(rest)) {
		if strings.IndexByte(separators, rest[i]) < 0 {
			rest[i] = letters[int(random)%len(letters)]
		}
	}
	// What follows the mark must still tell the secrets apart.
	if letters != hex && len(rest) >= 2*len(mark) {
		copy(rest, mark)
	}
	return value[:kept] + string(rest)
}

// prefixLength measures the start of a key that only says which kind it is, such as sk-ant-api03-.
func prefixLength(value string) (length int) {
	const longest, shortestRest = 16, 16
	if strings.HasPrefix(value, "eyJ") && isJWTRest(value[3:]) {
		return 3
	}
	keys := issuedKeys(value)
	if len(keys) > 0 && keys[0].start <= longest && len(value)-keys[0].start >= shortestRest {
		length = keys[0].start
	}
	for {
		rest := value[length:]
		word := countWordChars(rest, "", longest)
		isLabel := word > 0 && word < len(rest) && (rest[word] == '-' || rest[word] == '_') &&
			isLowerWord(strings.TrimRight(rest[:word], "0123456789"))
		if !isLabel || length+word >= longest || !looksRandom(rest[word:]) {
			return length
		}
		length += word + 1
	}
}

func isLowerWord(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz") == ""
}

// Setting returns the value that a .env file gives a name last, or "".
func Setting(text, name string) (value string) {
	for at := 0; at < len(text); {
		found, span, end := nextSetting(text, at)
		if found == name && !strings.HasPrefix(strings.TrimLeft(text[at:], "\ufeff \t"), "#") {
			value = text[span.start:span.end]
		}
		at = end
	}
	return value
}
