//go:build unix

package seatbelt

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon-sandbox/cordon/internal/base/paths"
)

// An expression is a word, or else a list.
type expression struct {
	word string
	list []expression
}

var token = regexp.MustCompile(`;.*|"[^"]*"|[()]|[^\s()]+`)

func parse(text string) []expression {
	stack := [][]expression{nil}
	for _, word := range token.FindAllString(text, -1) {
		switch top := len(stack) - 1; word[0] {
		case ';':
		case '(':
			stack = append(stack, nil)
		case ')':
			stack = append(stack[:top-1], append(stack[top-1], expression{list: stack[top]}))
		default:
			stack[top] = append(stack[top], expression{word: strings.Trim(word, `"`)})
		}
	}
	if len(stack) != 1 {
		panic("a list is not closed")
	}
	return stack[0]
}

// evaluator returns the verdict on a file operation. The last rule that matches decides,
// but one that names the operation outweighs those that name its family.
func (f *profile) evaluator() func(operation, path string) bool {
	rules := parse(f.String())
	return func(operation, path string) (allowed bool) {
		byName := false
		for _, rule := range rules[1:] {
			var named, inFamily bool
			var filters []expression
			for _, part := range rule.list[1:] {
				family, isFamily := strings.CutSuffix(part.word, "*")
				named = named || part.word == operation
				inFamily = inFamily || part.word == "default" || isFamily && strings.HasPrefix(operation, family)
				if part.list != nil {
					filters = append(filters, part)
				}
			}
			matches := func(e expression) bool { return f.matches(e, path) }
			if (named || inFamily && !byName) && (filters == nil || slices.ContainsFunc(filters, matches)) {
				allowed = rule.list[0].word == "allow"
				byName = byName || named
			}
		}
		return allowed
	}
}

func (f *profile) matches(filter expression, path string) bool {
	kind, value := filter.list[0].word, filter.list[1].word
	if argument := filter.list[1].list; argument != nil && argument[0].word == "param" {
		i, _ := strconv.Atoi(argument[1].word[1:])
		value = f.parameters[i]
	}
	switch kind {
	case "literal":
		return path == value
	case "subpath":
		return paths.Within(path, value)
	case "regex":
		return regexp.MustCompile(value).MatchString(path)
	case "require-all":
		return !slices.ContainsFunc(filter.list[1:], func(e expression) bool { return !f.matches(e, path) })
	case "extension", "ioctl-command":
		return false
	default:
		panic("unknown filter " + kind)
	}
}
