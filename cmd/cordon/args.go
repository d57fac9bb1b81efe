package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// arrange puts a command line into the form that the library parses, and returns
// its subcommand, if it has a known one.
func arrange(app *cli.App, args []string) ([]string, *cli.Command) {
	global := slices.Concat(app.Flags, []cli.Flag{cli.HelpFlag, cli.VersionFlag})
	at := 1
	for at < len(args) && strings.HasPrefix(args[at], "-") {
		width := flagWidth(global, args[at])
		if width == 0 {
			// A flag of the sandbox's, or "--", stands in the subcommand's place.
			args = slices.Insert(slices.Clone(args), at, "sandbox")
		}
		at += width
	}
	if at >= len(args) {
		return args, nil
	}
	command := app.Command(args[at])
	if command != nil && at+1 < len(args) && command.Command(args[at+1]) != nil && command.Command(args[at+1]).Args {
		return slices.Concat(args[:at+2], flagsFirst(command.Command(args[at+1]).Flags, args[at+2:])), command
	}
	if command != nil && command.Name == inName {
		args = slices.Concat(args[:at+1], nameLast(command.Flags, args[at+1:]))
	} else if command != nil && command.Args {
		args = slices.Concat(args[:at+1], flagsFirst(command.Flags, args[at+1:]))
	}
	return args, command
}

// flagsFirst lets flags follow arguments, as in `delete ID --force`.
func flagsFirst(known []cli.Flag, args []string) []string {
	var flags, others []string
	for len(args) > 0 && args[0] != "--" {
		if len(args[0]) < 2 || args[0][0] != '-' {
			others, args = append(others, args[0]), args[1:]
			continue
		}
		width := max(1, flagWidth(known, args[0]))
		if width > len(args) {
			return append(flags, args...) // its value is missing, which the parser will say
		}
		flags, args = append(flags, args[:width]...), args[width:]
	}
	return slices.Concat(flags, []string{"--"}, others, args[min(1, len(args)):])
}

// nameLast lets flags stand on either side of a name, but leaves alone those of the
// command that follows. A missing name becomes an empty one.
func nameLast(known []cli.Flag, args []string) []string {
	var flags, name []string
	for len(args) > 0 && args[0] != "--" {
		width := 1
		switch isFlag := len(args[0]) > 1 && args[0][0] == '-'; {
		case isFlag:
			if width = max(1, flagWidth(known, args[0])); width > len(args) {
				return append(flags, args...) // its value is missing, which the parser will say
			}
			flags = append(flags, args[:width]...)
		case name == nil:
			name = args[:1]
		default:
			return slices.Concat(flags, []string{"--"}, name, args)
		}
		args = args[width:]
	}
	if name == nil {
		name = []string{""}
	}
	return slices.Concat(flags, []string{"--"}, name, args[min(1, len(args)):])
}

// flagWidth counts the words that a flag takes up, or is 0 for an unknown one.
func flagWidth(known []cli.Flag, word string) int {
	name, _, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
	i := slices.IndexFunc(known, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	switch {
	case i < 0:
		return 0
	case known[i].(cli.DocGenerationFlag).TakesValue() && !hasValue:
		return 2
	default:
		return 1
	}
}
