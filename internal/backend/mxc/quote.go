package mxc

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxCommandLine is Windows' limit, in UTF-16 units.
const maxCommandLine = 32766

// commandLine joins args so that a Windows program splits them back exactly.
// syscall.EscapeArg exists only on Windows, and knows nothing of batch files.
func commandLine(args []string) (string, error) {
	if len(args) == 0 || args[0] == "" || strings.Contains(args[0], `"`) {
		return "", errors.New("the program's name is empty, or holds a quote")
	}
	program := strings.ToLower(strings.TrimRight(args[0], ". "))
	isBatch := strings.HasSuffix(program, ".bat") || strings.HasSuffix(program, ".cmd")
	// Windows applies no escapes to the program's name.
	words := []string{`"` + args[0] + `"`}
	for i, arg := range args {
		switch {
		case !utf8.ValidString(arg), strings.Contains(arg, "\x00"):
			return "", fmt.Errorf("the argument %q is not Unicode text", arg)
		case isBatch && strings.ContainsAny(arg, "\"%!\r\n"):
			return "", fmt.Errorf("cmd.exe would take a part of %q for code; run the program that %s starts",
				arg, args[0])
		case i == 0:
		case arg == "", strings.ContainsAny(arg, " \t\n\v\""), isBatch && strings.ContainsAny(arg, "&|<>^(),;="):
			words = append(words, quote(arg))
		default:
			words = append(words, arg)
		}
	}
	line := strings.Join(words, " ")
	if length := len(utf16.Encode([]rune(line))); length > maxCommandLine {
		return "", fmt.Errorf("the command has %d characters, and Windows takes %d; put it in a file",
			length, maxCommandLine)
	}
	return line, nil
}

// quote doubles backslashes only where a quote follows them.
func quote(arg string) string {
	parts := strings.Split(arg, `"`)
	for i, part := range parts {
		parts[i] += part[len(strings.TrimRight(part, `\`)):]
	}
	return `"` + strings.Join(parts, `\"`) + `"`
}
