package gitrepo

import "strings"

// Excluding returns the text of an exclude file with a line added for each name that lacks one. A name
// has slashes, and starts at the top of the checkout.
func Excluding(text string, names []string) string {
	present := map[string]bool{}
	for line := range strings.SplitSeq(text, "\n") {
		present[line] = true
	}
	var added strings.Builder
	for _, name := range names {
		if line := "/" + patternEscapes.Replace(name); !present[line] {
			added.WriteString(line + "\n")
		}
	}
	if added.Len() > 0 && text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + added.String()
}

// patternEscapes makes a pattern of a name. No pattern can hold a line feed, so any character stands for it.
var patternEscapes = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\r", "[\r]", "\n", "?")
