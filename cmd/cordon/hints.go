package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"

	"github.com/cordon-sandbox/cordon/report"
)

// nearest returns the known word that typed is a slip for, or "".
func nearest(typed string, known []string) (found string) {
	const maxSlips, longest = 2, 40
	best := min(maxSlips, len(typed)/3) + 1
	for _, word := range known {
		slips := smetrics.WagnerFischer(typed[:min(len(typed), longest)], word, 1, 1, 1)
		if len(word) >= 3 && strings.HasPrefix(typed, word) {
			slips = min(slips, maxSlips) // as in --network
		}
		if slips < best {
			found, best = word, slips
		}
	}
	return found
}

func flagNames(flags []cli.Flag) (names []string) {
	for _, flag := range flags {
		if flag.(cli.VisibleFlag).IsVisible() {
			names = append(names, flag.Names()[0])
		}
	}
	return names
}

// otherVerbs are what people type for a subcommand, and that are no programs.
var otherVerbs = map[string]string{"version": "--version", "stop": "down", "apply": "changes apply", "discard": "changes discard"}

func unknownVerb(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	typed := c.Args().First()
	var verbs []string
	for _, verb := range c.App.VisibleCommands() {
		verbs = append(verbs, verb.Name)
	}
	meant := otherVerbs[typed]
	if meant == "" {
		meant = nearest(typed, verbs)
	}
	if meant != "" {
		return fmt.Errorf("%q is not a verb of cordon; did you mean `cordon %s`? To run it in a sandbox, put -- before it", typed, meant)
	}
	return fmt.Errorf("%q is not a verb of cordon; to run it in a sandbox, put -- before it", typed)
}

// explainNotFound adds to the error for a missing program the slip that is likely behind it.
// args are the command's, and line is all of cordon's.
func explainNotFound(err error, args, line []string) error {
	program := args[0]
	followsDashes := line[len(line)-len(args)-1] == "--"
	isSubcommand := slices.ContainsFunc(newFrontEnd().allVerbs(nil), func(c *cli.Command) bool { return c.Name == program })
	switch name, _, assigns := strings.Cut(program, "="); {
	case !followsDashes && isSubcommand:
		return fmt.Errorf("%w; if you meant the verb, it comes before the flags: `cordon %s …`", err, program)
	case !followsDashes && slices.Contains(args, "--"):
		return fmt.Errorf("%w; it stands before --, and each flag takes one value, so repeat the flag or quote a glob", err)
	case assigns && !strings.ContainsAny(name, "/ "):
		// The value is left out, since it may be a secret.
		return report.WithCode(report.CodeNotFound, errors.New(name+"=…: command not found; --env sets a variable"))
	case len(args) == 1 && strings.ContainsAny(program, " ;|"):
		return fmt.Errorf("%w; cordon starts no shell, so for a script pass sh -c SCRIPT", err)
	default:
		return err
	}
}
