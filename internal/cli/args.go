package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon-sandbox/cordon/internal/cli/flags"
)

// arrange rewrites a command line in the form that the library parses: with a subcommand, and
// with that one's flags before its arguments. It also returns the subcommand, if app has it.
func arrange(app *cli.App, args []string) ([]string, *cli.Command) {
	global := slices.Concat(app.Flags, []cli.Flag{cli.HelpFlag, cli.VersionFlag})
	at := 1
	for at < len(args) && strings.HasPrefix(args[at], "-") {
		width := flags.Width(global, args[at])
		if width == 0 {
			// A flag of the sandbox's, or "--", stands in the place of the default subcommand.
			args = slices.Insert(slices.Clone(args), at, "sandbox")
		}
		at += width
	}
	if at >= len(args) {
		return args, nil
	}
	subcommand := app.Command(args[at])
	if subcommand == nil {
		return args, nil
	}
	// Args marks a subcommand whose flags may follow its arguments.
	innermost := subcommand
	if at+1 < len(args) {
		if nested := subcommand.Command(args[at+1]); nested != nil && nested.Args {
			innermost = nested
			at++
		}
	}
	head, rest := args[:at+1], args[at+1:]
	switch {
	case innermost.Name == inName, innermost.Name == agentName:
		rest = nameLast(innermost.Flags, rest)
	case innermost.Args:
		rest = flagsFirst(innermost.Flags, rest)
	}
	return slices.Concat(head, rest), subcommand
}

// flagsFirst lets flags follow arguments, as in `delete ID --force`.
func flagsFirst(known []cli.Flag, args []string) []string {
	found, others, rest, complete := sortWords(known, args, len(args))
	if !complete {
		return found
	}
	return slices.Concat(found, []string{"--"}, others, rest)
}

// nameLast lets flags stand on either side of a name, but leaves alone those of the command
// that follows. A missing name becomes an empty one.
func nameLast(known []cli.Flag, args []string) []string {
	found, name, command, complete := sortWords(known, args, 1)
	if !complete {
		return found
	}
	if name == nil {
		name = []string{""}
	}
	return slices.Concat(found, []string{"--"}, name, command)
}

// sortWords parts flags from other words, up to "--" or up to the word after maxOthers others.
// complete is false if the last flag lacks its value, which the parser is then left to say.
func sortWords(known []cli.Flag, args []string, maxOthers int) (found, others, rest []string, complete bool) {
	for len(args) > 0 {
		word := args[0]
		width := 1
		switch isFlag := len(word) > 1 && word[0] == '-'; {
		case word == "--":
			return found, others, args[1:], true
		case isFlag:
			width = max(1, flags.Width(known, word))
			if width > len(args) {
				return append(found, args...), nil, nil, false
			}
			found = append(found, args[:width]...)
		case len(others) == maxOthers:
			return found, others, args, true
		default:
			others = append(others, word)
		}
		args = args[width:]
	}
	return found, others, nil, true
}
